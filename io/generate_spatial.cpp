// Random graphs whose vertices are points, adjacent if their distance is below a threshold. Every
// region of space holds a fixed range of ids, and a point's coordinates are a hash of its id, so a
// chunk recomputes the points near it and none is stored.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <memory>
#include <numbers>
#include <utility>
#include <vector>

#include "io/generate_model.hpp"

namespace hubwire {
namespace {

/// Chooses the direction at random, since ordering by id would make the directed graph acyclic.
GeneratedEdge make_spatial_edge(std::uint64_t seed, std::uint64_t first, std::uint64_t second) {
  GeneratorRng rng(seed + first, second);
  if (rng.draw_bits() % 2 == 1) std::swap(first, second);
  return {first, second, rng.draw_bits()};
}

/// A rectangle of unit tiles, each with the same number of uniform points. A chunk is a tile.
class GeometricModel final : public RandomGraphModel {
 public:
  GeometricModel(int scale, std::uint64_t seed)
      : seed_(seed),
        tile_size_(std::uint64_t{1} << std::min(scale, kTileScale)),
        tile_count_((std::uint64_t{1} << scale) / tile_size_),
        column_count_(std::uint64_t{1} << (std::countr_zero(tile_count_) / 2)),
        radius_(std::sqrt(kMeanDegree / (std::numbers::pi * static_cast<double>(tile_size_)))) {}

  std::uint64_t get_vertex_count() const override { return tile_count_ * tile_size_; }
  std::uint64_t get_chunk_count() const override { return tile_count_; }

  void append_edges(std::uint64_t tile, std::vector<GeneratedEdge>& edges) const override {
    // Only the adjacent tiles with a larger index, so that each pair is tested once.
    const std::uint64_t column = tile % column_count_;
    std::vector<Point> points;
    append_points(tile, 0, 0, points);
    if (column + 1 < column_count_) append_points(tile + 1, 1, 0, points);
    if (const std::uint64_t below = tile + column_count_; below < tile_count_) {
      if (column > 0) append_points(below - 1, -1, 1, points);
      append_points(below, 0, 1, points);
      if (column + 1 < column_count_) append_points(below + 1, 1, 1, points);
    }
    for (std::size_t first = 0; first < tile_size_; ++first) {
      for (std::size_t second = first + 1; second < points.size(); ++second) {
        const double dx = points[first].x - points[second].x;
        const double dy = points[first].y - points[second].y;
        if (dx * dx + dy * dy < radius_ * radius_) {
          edges.push_back(make_spatial_edge(seed_, points[first].id, points[second].id));
        }
      }
    }
  }

 private:
  static constexpr int kTileScale = 8;
  static constexpr double kMeanDegree = 13;

  struct Point {
    double x;
    double y;
    std::uint64_t id;
  };

  /// Appends the points of `tile`, translated by the offsets, that are near the unit square.
  void append_points(std::uint64_t tile, double x_offset, double y_offset,
                     std::vector<Point>& points) const {
    for (std::uint64_t id = tile * tile_size_; id < (tile + 1) * tile_size_; ++id) {
      GeneratorRng rng(seed_, id);
      const Point point{x_offset + rng.draw_fraction(), y_offset + rng.draw_fraction(), id};
      if (point.x > -radius_ && std::max(point.x, point.y) < 1 + radius_) points.push_back(point);
    }
  }

  std::uint64_t seed_;
  std::uint64_t tile_size_;
  std::uint64_t tile_count_;
  std::uint64_t column_count_;
  double radius_;
};

/// A hyperbolic disk in which points are adjacent if their distance is below the disk's radius
/// (Krioukov et al., 2010). Angles are in turns.
class HyperbolicDisk {
 public:
  explicit HyperbolicDisk(double radius)
      : cosh_radius_(std::cosh(radius)), total_mass_(std::cosh(kDispersion * radius) - 1) {}

  /// The radial coordinate within which the fraction `quantile` of the points lie.
  double get_radial_coordinate(double quantile) const {
    return std::acosh(1 + quantile * total_mass_) / kDispersion;
  }

  /// The angle below which points at these radial coordinates are adjacent. Decreases in both.
  double get_max_angle(double first, double second) const {
    const double numerator = cosh_radius_ - std::cosh(first - second);
    const double denominator = 2 * std::sinh(first) * std::sinh(second);
    if (numerator >= denominator) return 0.5;
    return std::asin(std::sqrt(std::max(numerator, 0.0) / denominator)) / std::numbers::pi;
  }

  /// Integrates over both points' quantiles, in geometric steps down to 2^-`octave_count`.
  double get_edge_probability(int octave_count) const {
    constexpr int kStepsPerOctave = 4;
    const double ratio = std::exp2(-1.0 / kStepsPerOctave);
    std::vector<std::pair<double, double>> rings(octave_count * std::size_t{kStepsPerOctave});
    double quantile = 1;
    for (auto& ring : rings) {
      ring = {get_radial_coordinate(quantile * (1 + ratio) / 2), quantile * (1 - ratio)};
      quantile *= ratio;
    }
    double probability = 0;
    for (const auto& [first, first_mass] : rings) {
      for (const auto& [second, second_mass] : rings) {
        probability += 2 * get_max_angle(first, second) * first_mass * second_mass;
      }
    }
    return probability;
  }

 private:
  static constexpr double kDegreeExponent = 2.3;
  static constexpr double kDispersion = (kDegreeExponent - 1) / 2;

  double cosh_radius_;
  double total_mass_;
};

/// Bisects for the radius, because the asymptotic formula is inaccurate for exponents near 2.
HyperbolicDisk fit_hyperbolic_disk(int scale) {
  constexpr double kMeanDegree = 20;
  const double probability = kMeanDegree / (std::exp2(scale) - 1);
  double low = 1;
  double high = 100;
  while (high - low > 1e-3) {
    const double middle = (low + high) / 2;
    (HyperbolicDisk(middle).get_edge_probability(scale + 4) > probability ? low : high) = middle;
  }
  return HyperbolicDisk(low);
}

/// The ids in [2^k, 2^(k+1)) form a band: an annulus of the same radial quantiles, divided into
/// sectors with equal point counts. A chunk is a range of ids and their edges to smaller ids.
class HyperbolicModel final : public RandomGraphModel {
 public:
  HyperbolicModel(int scale, std::uint64_t seed)
      : seed_(seed), vertex_count_(std::uint64_t{1} << scale), disk_(fit_hyperbolic_disk(scale)) {}

  std::uint64_t get_vertex_count() const override { return vertex_count_; }
  std::uint64_t get_chunk_count() const override {
    return (vertex_count_ + kChunkSize - 1) / kChunkSize;
  }

  void append_edges(std::uint64_t chunk_index, std::vector<GeneratedEdge>& edges) const override {
    const std::uint64_t end = std::min((chunk_index + 1) * kChunkSize, vertex_count_);
    for (std::uint64_t id = chunk_index * kChunkSize; id < end;) {
      const Band band = get_band(id);
      std::vector<Point> points;
      for (; id < std::min(end, band.begin + band.size); ++id) points.push_back(get_point(id));
      std::ranges::sort(points, {}, &Point::angle);
      for (std::uint64_t inner = 0; inner <= band.begin; inner += get_band(inner).size) {
        connect_to_band(points, get_band(inner), edges);
      }
    }
  }

 private:
  static constexpr std::uint64_t kChunkSize = 2048;
  static constexpr std::uint64_t kSectorSize = 64;

  struct Band {
    std::uint64_t begin;
    std::uint64_t size;

    std::uint64_t get_sector_size() const { return std::min(size, kSectorSize); }
    std::int64_t get_sector_count() const {
      return static_cast<std::int64_t>(size / get_sector_size());
    }
  };

  struct Point {
    double angle;
    double radial;
    std::uint64_t id;
  };

  static Band get_band(std::uint64_t id) {
    return {std::bit_floor(id), std::max<std::uint64_t>(std::bit_floor(id), 1)};
  }

  /// `fraction` runs from 0 at the band's inner boundary to 1 at its outer one.
  double get_radial_in_band(const Band& band, double fraction) const {
    const double index =
        static_cast<double>(band.begin) + fraction * static_cast<double>(band.size);
    return disk_.get_radial_coordinate(index / static_cast<double>(vertex_count_));
  }

  Point get_point(std::uint64_t id) const {
    const Band band = get_band(id);
    const std::uint64_t sector = (id - band.begin) / band.get_sector_size();
    GeneratorRng rng(seed_, id);
    const double position = static_cast<double>(sector) + rng.draw_fraction();
    return {position / static_cast<double>(band.get_sector_count()),
            get_radial_in_band(band, rng.draw_fraction()), id};
  }

  /// The points of the sectors that overlap [`low`, `high`], sorted by unwrapped angle.
  std::vector<Point> collect_points(const Band& band, double low, double high) const {
    const std::int64_t sector_count = band.get_sector_count();
    const auto get_sector = [&](double angle) {
      return static_cast<std::int64_t>(std::floor(angle * static_cast<double>(sector_count)));
    };
    std::vector<Point> points;
    for (std::int64_t sector = get_sector(low); sector <= get_sector(high); ++sector) {
      const std::int64_t wrapped = (sector + sector_count) % sector_count;
      const std::int64_t turn_count = (sector - wrapped) / sector_count;
      const std::uint64_t first_id = band.begin + wrapped * band.get_sector_size();
      for (std::uint64_t id = first_id; id < first_id + band.get_sector_size(); ++id) {
        points.push_back(get_point(id));
        points.back().angle += static_cast<double>(turn_count);
      }
    }
    std::ranges::sort(points, {}, &Point::angle);
    return points;
  }

  /// `points` lie in one band and are sorted by angle.
  void connect_to_band(const std::vector<Point>& points, const Band& band,
                       std::vector<GeneratedEdge>& edges) const {
    const double window = disk_.get_max_angle(get_radial_in_band(get_band(points[0].id), 0),
                                              get_radial_in_band(band, 0));
    const std::vector<Point> candidates =
        collect_points(band, points.front().angle - window, points.back().angle + window);
    auto first = candidates.begin();
    for (const Point& point : points) {
      while (first != candidates.end() && first->angle < point.angle - window) ++first;
      for (auto other = first; other != candidates.end() && other->angle < point.angle + window;
           ++other) {
        if (other->id < point.id && std::abs(other->angle - point.angle) <
                                        disk_.get_max_angle(point.radial, other->radial)) {
          edges.push_back(make_spatial_edge(seed_, point.id, other->id));
        }
      }
    }
  }

  std::uint64_t seed_;
  std::uint64_t vertex_count_;
  HyperbolicDisk disk_;
};

}  // namespace

std::unique_ptr<RandomGraphModel> make_geometric_model(int scale, std::uint64_t seed) {
  return std::make_unique<GeometricModel>(scale, seed);
}

std::unique_ptr<RandomGraphModel> make_hyperbolic_model(int scale, std::uint64_t seed) {
  return std::make_unique<HyperbolicModel>(scale, seed);
}

}  // namespace hubwire
