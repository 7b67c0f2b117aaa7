#include "platform/cgroup_limits.hpp"

#include <gtest/gtest.h>

#include "platform/mounts.hpp"
#include "scratch_directory.hpp"

namespace hubwire {
namespace {

using CgroupLimitsTest = ScratchDirectoryTest;
using MountsTest = ScratchDirectoryTest;

TEST_F(CgroupLimitsTest, Version2UsesTheLowestLimitOfAllAncestors) {
  write_file("cgroup", "0::/job/step\n");
  write_file("mountinfo",
             "30 20 0:26 / " + directory_ + "/unified\\040fs rw shared:4 - cgroup2 cgroup2 rw\n");
  write_file("unified fs/job/cpu.max", "250000 100000\n");
  write_file("unified fs/job/memory.max", "8000\n");
  write_file("unified fs/job/step/cpu.max", "max 100000\n");
  write_file("unified fs/job/step/memory.max", "4000\n");
  const CgroupLimits limits = read_cgroup_limits(directory_);
  EXPECT_EQ(limits.cpu_quota, 2.5);
  EXPECT_EQ(limits.memory_bytes, 4000U);
}

TEST_F(CgroupLimitsTest, Version1ReadsAContainersMountedSubtree) {
  write_file("cgroup", "4:memory:/docker/a\n3:cpuset:/\n2:cpu,cpuacct:/docker/a\n");
  write_file("mountinfo", "1 0 0:1 /docker/a " + directory_ +
                              "/c ro - cgroup cgroup rw,cpu,cpuacct\n" + "2 0 0:2 /docker/a " +
                              directory_ + "/m ro - cgroup cgroup rw,memory\n");
  write_file("c/cpu.cfs_quota_us", "50000\n");
  write_file("c/cpu.cfs_period_us", "100000\n");
  write_file("m/memory.limit_in_bytes", "1048576\n");
  EXPECT_EQ(read_cgroup_limits(directory_).cpu_quota, 0.5);
  EXPECT_EQ(read_cgroup_limits(directory_).memory_bytes, 1048576U);

  write_file("c/cpu.cfs_quota_us", "-1\n");
  write_file("m/memory.limit_in_bytes", "9223372036854771712\n");
  EXPECT_FALSE(read_cgroup_limits(directory_).cpu_quota);
  EXPECT_FALSE(read_cgroup_limits(directory_).memory_bytes);
}

TEST_F(MountsTest, DetectsNetworkFileSystemsWithoutGlobalLocks) {
  write_file("mountinfo",
             "1 0 0:1 / /ext rw - ext4 /dev/a rw\n"
             "2 0 0:2 / /nfs rw - nfs4 s:/ rw,vers=4.2,local_lock=none\n"
             "3 0 0:3 / /nolock rw - nfs s:/ rw,vers=3,nolock,local_lock=all\n"
             "4 0 0:4 / /lustre rw - lustre m@o2ib:/fs rw,flock,lazystatfs\n"
             "5 0 0:5 / /localflock rw - lustre m@o2ib:/fs rw,localflock\n");
  std::vector<std::string> mount_points;
  for (const Mount& mount : read_mounts(directory_ + "/mountinfo")) {
    if (mount.lacks_global_locks()) mount_points.push_back(mount.mount_point);
  }
  EXPECT_EQ(mount_points, (std::vector<std::string>{"/nolock", "/localflock"}));
}

}  // namespace
}  // namespace hubwire
