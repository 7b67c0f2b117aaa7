# The codecs' own libraries are linked. libarchive, whose dependencies take milliseconds to load, is
# opened on demand.
find_path(ARCHIVE_INCLUDE_DIR archive.h REQUIRED)
find_package(EXPAT REQUIRED)
# Part of glibc, but in a conda environment iconv.h is that of GNU libiconv.
find_package(Iconv REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET GLOBAL libisal)
find_package(ZLIB REQUIRED)
find_package(BZip2 REQUIRED)
find_package(LibLZMA REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET GLOBAL libzstd)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
hubwire_layer(io PUBLIC hubwire_transport
              PRIVATE absl::flat_hash_map absl::strings ZLIB::ZLIB BZip2::BZip2
                      LibLZMA::LibLZMA PkgConfig::zstd nlohmann_json::nlohmann_json
                      absl::flat_hash_set EXPAT::EXPAT Iconv::Iconv PkgConfig::isal ${CMAKE_DL_LIBS})
target_include_directories(hubwire_io SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR} ${ARCHIVE_INCLUDE_DIR})
