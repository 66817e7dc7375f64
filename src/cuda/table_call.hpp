#pragma once

#include <vector>

#include "cuda/work.hpp"

namespace slicekit::cuda {

/// One call with a table. It lists what kernels cannot resolve as they go, chooses the kernels, and
/// waits at most once for the check of all its indices.
class TableCall : Immovable {
 public:
  explicit TableCall(const TableOptions& options) : options_(options) {}

  /// Gives the work a counted mask as a term. Without `launches` its values are missing.
  void add_mask(Work& work, const MaskTerm& mask, bool launches = true);

  /// The offset that the terms give each entry, or `kOutside`. It lasts as long as this.
  const int64_t* list(std::span<const Term> terms, int64_t entries);
  const int64_t* list(const MaskTerm& mask, int64_t entries);

  /// As `Backend::run`.
  bool run(Work& work);

  /// As `Gpu::mark_last_writes`.
  void mark_last_writes(Work& work);

  /// Waits for the GPU the first time, if there was anything to check.
  bool is_good();

 private:
  int64_t* scratch(int64_t count) { return lists_.emplace_back(count).data(); }
  void prepare_terms(Work& work);
  bool may_write(Work& work);

  TableOptions options_;
  std::optional<Readback> verdict_;
  std::optional<bool> is_good_;
  std::vector<Buffer<int64_t>> lists_;
};

}  // namespace slicekit::cuda
