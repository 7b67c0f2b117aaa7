#pragma once

// Marks a hot function to be compiled twice, so that the portable binary uses AVX2 and BMI2 where
// the CPU has them. The ifunc resolver runs before a sanitizer has initialised.
#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ >= 12 && \
    !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define HUBWIRE_HOT __attribute__((target_clones("arch=x86-64-v3", "default"), flatten))
#else
#define HUBWIRE_HOT
#endif
