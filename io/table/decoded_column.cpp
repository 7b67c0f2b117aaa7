#include "io/table/decoded_column.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <ctime>
#include <iterator>

#include "io/vertex_ids.hpp"

namespace hubwire {
namespace {

/// The C data interface does not guarantee that buffers are aligned.
template <class T>
T load_element(const void* buffer, std::size_t index) {
  T value;
  std::memcpy(&value, static_cast<const char*>(buffer) + index * sizeof(T), sizeof(T));
  return value;
}

bool test_arrow_bit(const void* bitmap, std::size_t index) {
  return (load_element<std::uint8_t>(bitmap, index / 8) >> (index % 8) & 1) != 0;
}

/// Calls `visit(T{})` with the unsigned type of `byte_width` bytes.
template <class Visit>
void dispatch_byte_width(int byte_width, const Visit& visit) {
  if (byte_width == 1) return visit(std::uint8_t{});
  if (byte_width == 2) return visit(std::uint16_t{});
  if (byte_width == 4) return visit(std::uint32_t{});
  visit(std::uint64_t{});
}

template <class Offset>
std::string_view load_offset_string(const ArrowArray& array, std::size_t position) {
  const auto begin = load_element<Offset>(array.buffers[1], position);
  const auto end = load_element<Offset>(array.buffers[1], position + 1);
  return {static_cast<const char*>(array.buffers[2]) + begin,
          static_cast<std::size_t>(end - begin)};
}

/// A view is an int32 length, then either the bytes or a prefix, a buffer index and an offset.
std::string_view load_view_string(const ArrowArray& array, std::size_t position) {
  constexpr std::size_t kViewBytes = 16;
  constexpr std::size_t kMaxInlineBytes = 12;
  const char* view = static_cast<const char*>(array.buffers[1]) + kViewBytes * position;
  const std::size_t length = load_element<std::uint32_t>(view, 0);
  if (length <= kMaxInlineBytes) return {view + sizeof(std::uint32_t), length};
  const void* buffer = array.buffers[2 + load_element<std::uint32_t>(view, 2)];
  return {static_cast<const char*>(buffer) + load_element<std::uint32_t>(view, 3), length};
}

bool has_byte_values(const CellType& type) {
  return type.kind == CellKind::string || type.kind == CellKind::uuid ||
         type.kind == CellKind::decimal;
}

Int128 compute_power_of_ten(int exponent) {
  Int128 power = 1;
  while (exponent-- > 0) power *= 10;
  return power;
}

void append_temporal(std::int64_t ticks, const CellType& type, std::string& text) {
  constexpr std::int64_t kSecondsPerDay = 86400;
  const std::int64_t ticks_per_second =
      std::max<std::int64_t>(1, type.ticks_per_day / kSecondsPerDay);
  const std::int64_t fraction = (ticks % ticks_per_second + ticks_per_second) % ticks_per_second;
  const std::time_t seconds =
      type.ticks_per_day == 1 ? ticks * kSecondsPerDay
                              : ticks / ticks_per_second - (ticks % ticks_per_second < 0 ? 1 : 0);
  std::tm time{};
  gmtime_r(&seconds, &time);
  const auto output = std::back_inserter(text);
  if (type.kind != CellKind::time) {
    fmt::format_to(output, "{:04}-{:02}-{:02}", time.tm_year + 1900L, time.tm_mon + 1,
                   time.tm_mday);
    if (type.kind == CellKind::date) return;
    text += 'T';
  }
  fmt::format_to(output, "{:02}:{:02}:{:02}", time.tm_hour, time.tm_min, time.tm_sec);
  if (fraction != 0) text += "." + std::to_string(ticks_per_second + fraction).substr(1);
  if (type.has_time_zone) text += 'Z';
}

}  // namespace

void RowSelection::select_all(std::size_t first_row, std::size_t row_count) {
  first_row_ = first_row;
  size_ = row_count;
  offsets_.clear();
}

void RowSelection::remove_rows(std::span<const std::uint8_t> is_removed) {
  if (std::ranges::count(is_removed, 0) == std::ssize(is_removed)) return;
  const bool was_contiguous = is_contiguous();
  offsets_.resize(size_);
  std::size_t kept_count = 0;
  for (std::size_t index = 0; index < size_; ++index) {
    offsets_[kept_count] = was_contiguous ? index : offsets_[index];
    kept_count += is_removed[index] == 0 ? 1 : 0;
  }
  size_ = kept_count;
  offsets_.resize(size_);
}

void DecodedColumn::set_null(std::size_t index) {
  null_flags.resize(size);
  null_flags[index] = 1;
}

template <class GetPosition>
void DecodedColumn::gather_nulls(const ArrowArray& array, const GetPosition& get_position) {
  if (array.null_count == 0 || array.buffers[0] == nullptr) return;
  for (std::size_t index = 0; index < size; ++index) {
    if (!test_arrow_bit(array.buffers[0], array.offset + get_position(index))) set_null(index);
  }
}

template <class GetPosition>
void DecodedColumn::gather_values(const ArrowArray& array, const GetPosition& get_position) {
  gather_nulls(array, get_position);
  const auto gather = [&](auto* output, const auto& load) {
    const std::size_t offset = array.offset;
    const std::size_t count = size;
    if (null_flags.empty()) {
      for (std::size_t index = 0; index < count; ++index)
        output[index] = load(offset + get_position(index));
      return;
    }
    for (std::size_t index = 0; index < count; ++index) {
      output[index] = {};
      if (null_flags[index] == 0) output[index] = load(offset + get_position(index));
    }
  };
  const void* data = array.buffers[1];
  if (type.layout == CellLayout::offsets32) {
    gather(strings.data(),
           [&](std::size_t i) { return load_offset_string<std::int32_t>(array, i); });
  } else if (type.layout == CellLayout::offsets64) {
    gather(strings.data(),
           [&](std::size_t i) { return load_offset_string<std::int64_t>(array, i); });
  } else if (type.layout == CellLayout::views) {
    gather(strings.data(), [&](std::size_t i) { return load_view_string(array, i); });
  } else if (has_byte_values(type)) {
    gather(strings.data(),
           [data, width = static_cast<std::size_t>(type.byte_width)](std::size_t i) {
             return std::string_view(static_cast<const char*>(data) + i * width, width);
           });
  } else if (type.layout == CellLayout::bits) {
    gather(words.data(), [data](std::size_t i) { return std::uint64_t{test_arrow_bit(data, i)}; });
  } else if (type.kind == CellKind::real && type.byte_width == sizeof(float)) {
    gather(words.data(), [data](std::size_t i) {
      return std::bit_cast<std::uint64_t>(double{load_element<float>(data, i)});
    });
  } else {
    dispatch_byte_width(type.byte_width, [&]<class Unsigned>(Unsigned) {
      // (x ^ m) - m extends the sign bit m.
      const std::uint64_t sign_bit = type.kind == CellKind::unsigned_integer
                                         ? 0
                                         : std::uint64_t{1} << (8 * sizeof(Unsigned) - 1);
      gather(words.data(), [data, sign_bit](std::size_t i) {
        return (load_element<Unsigned>(data, i) ^ sign_bit) - sign_bit;
      });
    });
  }
}

void DecodedColumn::decode_dictionary(const ArrowArray& array, const RowSelection& selection) {
  const auto get_row = [&](std::size_t index) {
    return selection.get_first_row() + selection.get_offset(index);
  };
  gather_nulls(array, get_row);
  const std::size_t dictionary_size = array.dictionary->length;
  dictionary_indices_.assign(size, 0);
  dispatch_byte_width(type.index_byte_width, [&]<class Unsigned>(Unsigned) {
    for (std::size_t index = 0; index < size; ++index) {
      if (is_null(index)) continue;
      const std::size_t entry =
          load_element<Unsigned>(array.buffers[1], array.offset + get_row(index));
      if (entry >= dictionary_size) {
        throw RowError(index,
                       fmt::format("the dictionary index is {}, but the dictionary has {} values",
                                   entry, dictionary_size));
      }
      dictionary_indices_[index] = entry;
    }
  });
  if (dictionary_size == 0) return fill_constant(std::nullopt);
  gather_values(*array.dictionary, [&](std::size_t index) { return dictionary_indices_[index]; });
}

void DecodedColumn::fill_constant(std::optional<std::string_view> constant) {
  std::int64_t number = 0;
  if (constant) {
    std::from_chars(constant->data(), constant->data() + constant->size(), number);
  } else {
    null_flags.assign(size, 1);
  }
  std::ranges::fill(words, static_cast<std::uint64_t>(number));
  std::ranges::fill(strings, constant.value_or(""));
}

void DecodedColumn::decode(const BatchColumn& column, const RowSelection& selection) {
  type = column.type;
  size = selection.size();
  null_flags.clear();
  if (has_byte_values(type)) {
    strings.resize(size);
  } else {
    words.resize(size);
  }
  const std::size_t first_row = selection.get_first_row();
  if (size == 0) return;
  if (column.array == nullptr || type.kind == CellKind::null) {
    fill_constant(column.constant);
  } else if (type.index_byte_width != 0) {
    decode_dictionary(*column.array, selection);
  } else if (selection.is_contiguous()) {
    gather_values(*column.array, [first_row](std::size_t index) { return first_row + index; });
  } else {
    gather_values(*column.array,
                  [&](std::size_t index) { return first_row + selection.get_offset(index); });
  }
}

Int128 DecodedColumn::get_unscaled_decimal(std::size_t index) const {
  const std::string_view bytes = strings[index];
  Int128 value = !bytes.empty() && static_cast<signed char>(bytes.back()) < 0 ? -1 : 0;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

double DecodedColumn::get_real(std::size_t index) const {
  if (type.kind == CellKind::decimal) {
    constexpr Int128 kMaxExactInteger = Int128{1} << 53;
    constexpr int kMaxExactExponent = 22;
    const Int128 unscaled = get_unscaled_decimal(index);
    // A quotient of exact doubles is correctly rounded, as a parsed number is.
    if (unscaled < kMaxExactInteger && unscaled > -kMaxExactInteger &&
        type.scale <= kMaxExactExponent) {
      return static_cast<double>(unscaled) / static_cast<double>(compute_power_of_ten(type.scale));
    }
    const std::string text = format_value(index);
    double value = 0;
    std::from_chars(text.data(), text.data() + text.size(), value);
    return value;
  }
  if (type.kind == CellKind::real) return std::bit_cast<double>(words[index]);
  if (type.kind == CellKind::unsigned_integer) return static_cast<double>(words[index]);
  return static_cast<double>(static_cast<std::int64_t>(words[index]));
}

std::optional<Int128> DecodedColumn::get_exact_integer(std::size_t index) const {
  if (type.kind == CellKind::decimal) {
    const Int128 unscaled = get_unscaled_decimal(index);
    if (type.scale == 0) return unscaled;
    const Int128 divisor = compute_power_of_ten(type.scale);
    return unscaled % divisor == 0 ? std::optional(unscaled / divisor) : std::nullopt;
  }
  if (type.kind == CellKind::unsigned_integer) return words[index];
  if (type.kind != CellKind::real) return static_cast<std::int64_t>(words[index]);
  const double value = get_real(index);
  const double limit = type.byte_width == sizeof(float) ? 0x1p24 : 0x1p53;
  if (!(std::abs(value) < limit)) return std::nullopt;
  const auto integer = static_cast<std::int64_t>(value);
  return static_cast<double>(integer) == value ? std::optional<Int128>(integer) : std::nullopt;
}

void DecodedColumn::append_text(std::size_t index, std::string& text) const {
  if (is_null(index)) return;
  const auto output = std::back_inserter(text);
  if (type.kind == CellKind::string) {
    text += strings[index];
  } else if (type.kind == CellKind::uuid) {
    append_uuid(text, strings[index]);
  } else if (type.kind == CellKind::boolean) {
    text += words[index] != 0 ? "true" : "false";
  } else if (type.is_temporal()) {
    append_temporal(static_cast<std::int64_t>(words[index]), type, text);
  } else if (const std::optional<Int128> integer = get_exact_integer(index)) {
    fmt::format_to(output, "{}", *integer);
  } else if (type.kind == CellKind::decimal) {
    const Int128 unscaled = get_unscaled_decimal(index);
    fmt::format_to(output, "{:0{}}", unscaled, type.scale + (unscaled < 0 ? 2 : 1));
    text.insert(text.size() - type.scale, 1, '.');
  } else if (type.byte_width == sizeof(float)) {
    fmt::format_to(output, "{}", static_cast<float>(get_real(index)));
  } else {
    fmt::format_to(output, "{}", get_real(index));
  }
}

std::string DecodedColumn::format_value(std::size_t index) const {
  std::string text;
  append_text(index, text);
  return text;
}

}  // namespace hubwire
