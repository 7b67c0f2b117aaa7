// The device lists are written after what fi_info reports on such hosts; none is from hardware.
#include "transport/fabric/network_device.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace hubwire {
namespace {

using ::testing::ElementsAre;

NetworkDevice make_verbs_device(const char* name, const char* link_type, std::uint64_t gigabits,
                                const char* subnet, bool is_local = false) {
  return {"verbs", name, "", "10.0.0.1", subnet, link_type, gigabits * 1'000'000'000, is_local};
}

std::vector<std::string> choose_device_names(std::vector<RankDevices> ranks) {
  for (RankDevices& rank : ranks) rank.devices = decode_devices(encode_devices(rank.devices));
  std::vector<std::string> names;
  for (const NetworkDevice& device : choose_devices(ranks)) names.push_back(device.name);
  return names;
}

TEST(DeviceChoice, PrefersInfiniBandToALocalManagementPort) {
  const std::vector devices{make_verbs_device("mlx5_0", "Ethernet", 100, "10.0.0.0/16", true),
                            make_verbs_device("mlx5_1", "InfiniBand", 56, "10.1.0.0/16")};
  EXPECT_THAT(choose_device_names({{"a", devices}, {"b", devices}}),
              ElementsAre("mlx5_1", "mlx5_1"));
}

TEST(DeviceChoice, PrefersAFastRoutedNetworkToASlowSubnet) {
  const NetworkDevice management = make_verbs_device("irdma0", "Ethernet", 25, "10.0.0.0/16", true);
  EXPECT_THAT(
      choose_device_names(
          {{"a", {management, make_verbs_device("mlx5_0", "Ethernet", 200, "10.1.1.0/31")}},
           {"b", {management, make_verbs_device("mlx5_0", "Ethernet", 200, "10.1.2.0/31")}}}),
      ElementsAre("mlx5_0", "mlx5_0"));
}

std::vector<NetworkDevice> make_two_rails(int local_rail, const char* second_subnet) {
  return {make_verbs_device("mlx5_0", "InfiniBand", 200, "10.1.0.0/16", local_rail == 0),
          make_verbs_device("mlx5_1", "InfiniBand", 200, second_subnet, local_rail == 1)};
}

TEST(DeviceChoice, GivesEachRankItsLocalDevice) {
  EXPECT_THAT(choose_device_names({{"a", make_two_rails(1, "10.1.0.0/16")},
                                   {"a", make_two_rails(1, "10.1.0.0/16")},
                                   {"a", make_two_rails(0, "10.1.0.0/16")}}),
              ElementsAre("mlx5_1", "mlx5_1", "mlx5_0"));
}

TEST(DeviceChoice, DistributesRanksOverEquallyNearDevices) {
  const std::vector devices = make_two_rails(-1, "10.1.0.0/16");
  EXPECT_THAT(choose_device_names({{"a", devices}, {"b", devices}, {"a", devices}, {"a", devices}}),
              ElementsAre("mlx5_0", "mlx5_0", "mlx5_1", "mlx5_0"));
}

TEST(DeviceChoice, KeepsAllRanksOnOneOfTwoSeparateFabrics) {
  EXPECT_THAT(choose_device_names({{"a", make_two_rails(0, "10.2.0.0/16")},
                                   {"a", make_two_rails(1, "10.2.0.0/16")}}),
              ElementsAre("mlx5_0", "mlx5_0"));
}

TEST(DeviceChoice, UsesOnlyANetworkThatEveryRankHas) {
  const NetworkDevice roce = make_verbs_device("mlx5_0", "Ethernet", 25, "10.0.0.0/16");
  const NetworkDevice cxi{.provider = "cxi", .name = "cxi0", .link_type = "HPC Ethernet"};
  EXPECT_THAT(choose_device_names({{"a", {roce, cxi}}, {"b", {roce, cxi}}}),
              ElementsAre("cxi0", "cxi0"));
  EXPECT_THAT(choose_device_names({{"a", {roce, cxi}}, {"b", {roce}}}),
              ElementsAre("mlx5_0", "mlx5_0"));
  EXPECT_THAT(choose_device_names({{"a", {cxi}}, {"b", {roce}}}), ElementsAre());
  EXPECT_THAT(choose_device_names({{"a", {cxi}}, {"b", {}}}), ElementsAre());
}

TEST(NetworkDevice, DescriptionNamesTheDeviceAndItsSpeed) {
  NetworkDevice device = make_verbs_device("mlx5_0", "InfiniBand", 200, "");
  device.interface = "ib0";
  EXPECT_EQ(device.describe(), "verbs on mlx5_0 (ib0, InfiniBand, 200 Gb/s)");
  EXPECT_EQ(NetworkDevice{.provider = "shm"}.describe(), "shm");
}

}  // namespace
}  // namespace hubwire
