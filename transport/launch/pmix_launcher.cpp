#include <fmt/format.h>

#include <cstdlib>

#include "transport/launch/launcher.hpp"
#include "transport/shared_library.hpp"

#if __has_include(<pmix.h>)
#include <pmix.h>

namespace hubwire {
namespace {

constexpr const char* kCredentialsKey = "hubwire.credentials";

class PmixLauncher final : public Launcher {
 public:
  PmixLauncher() {
    // Its plug-ins resolve its symbols in the global scope.
    const SharedLibrary library("libpmix.so.2", RTLD_GLOBAL);
    library.load_symbol("PMIx_Init", init_);
    library.load_symbol("PMIx_Put", put_);
    library.load_symbol("PMIx_Commit", commit_);
    library.load_symbol("PMIx_Fence", fence_);
    library.load_symbol("PMIx_Get", get_);
    library.load_symbol("PMIx_Finalize", finalize_);
    library.load_symbol("PMIx_Error_string", error_string_);
    check_status(init_(&self_, nullptr, 0), "reach the launcher");
    const auto rank_count = get_value(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE)->data.uint32;
    const auto local_rank_count = get_value(PMIX_RANK_WILDCARD, PMIX_LOCAL_SIZE)->data.uint32;
    layout_ = {static_cast<int>(self_.rank), static_cast<int>(rank_count),
               local_rank_count == rank_count};
  }

  ~PmixLauncher() override { finalize_(nullptr, 0); }

  Layout get_layout() const override { return layout_; }

  void publish_credentials(const std::string& credentials) override {
    pmix_value_t value{.type = PMIX_STRING};
    value.data.string = const_cast<char*>(credentials.c_str());
    check_status(put_(PMIX_GLOBAL, kCredentialsKey, &value), "publish the job's address");
    commit_and_fence();
  }

  std::string fetch_credentials() override {
    commit_and_fence();
    const MallocPointer<pmix_value_t> value = get_value(0, kCredentialsKey);
    return MallocPointer<char>(value->data.string, std::free).get();
  }

 private:
  template <class T>
  using MallocPointer = std::unique_ptr<T, decltype(&std::free)>;

  void check_status(pmix_status_t status, std::string_view action) const {
    if (status != PMIX_SUCCESS) {
      throw RunError(fmt::format("PMIx cannot {}: {}", action, error_string_(status)));
    }
  }

  MallocPointer<pmix_value_t> get_value(pmix_rank_t rank, const char* key) const {
    pmix_proc_t owner = self_;
    owner.rank = rank;
    pmix_value_t* value = nullptr;
    check_status(get_(&owner, key, nullptr, 0, &value), fmt::format("get {}", key));
    return {value, std::free};
  }

  void commit_and_fence() const {
    pmix_info_t collect{PMIX_COLLECT_DATA, 0, {.type = PMIX_BOOL, .data = {true}}};
    check_status(commit_(), "commit");
    check_status(fence_(nullptr, 0, &collect, 1), "synchronize the ranks");
  }

  decltype(&PMIx_Init) init_ = nullptr;
  decltype(&PMIx_Put) put_ = nullptr;
  decltype(&PMIx_Commit) commit_ = nullptr;
  decltype(&PMIx_Fence) fence_ = nullptr;
  decltype(&PMIx_Get) get_ = nullptr;
  decltype(&PMIx_Finalize) finalize_ = nullptr;
  decltype(&PMIx_Error_string) error_string_ = nullptr;
  pmix_proc_t self_{};
  Layout layout_;
};

}  // namespace

std::unique_ptr<Launcher> connect_to_pmix() { return std::make_unique<PmixLauncher>(); }

}  // namespace hubwire

#else

std::unique_ptr<hubwire::Launcher> hubwire::connect_to_pmix() {
  throw RunError("this hubwire was built without the PMIx headers");
}

#endif
