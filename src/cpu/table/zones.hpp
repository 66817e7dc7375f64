#pragma once

#include <unordered_map>
#include <vector>

#include "plan/plan.hpp"

namespace slicekit::cpu {

/// Sums or products of windows into narrow floats, which must be rounded only once however the
/// windows overlap. The target's memory is divided into zones, and the windows into pieces that
/// each lie in one. A zone's pieces are combined in a wide copy of it, which stays in the cache.
class Zones {
 public:
  /// It reads the indices, and leaves out what lies outside the target.
  Zones(const TablePlan& plan, const Array& target);

  /// False if it is plain to see that a row plan would be faster.
  static bool may_suit(const TablePlan& plan);

  /// False if the list of pieces would be too long.
  bool suit() const { return room_ >= 0; }

  void run() const;

 private:
  /// Some rows of a window, in the first iteration of the plan's outer loops.
  struct Piece {
    Offsets first;  ///< From the target's lowest address, and from the plan's source.
    Loop rows;
    Loop cols;
  };

  void list_entries();
  void list(const Nest& nest, Offsets shift);
  void list_rows(Offsets first, Loop rows, Loop cols);
  void list_across_zones(Offsets first, Loop cols);
  void add(Offsets first, Loop rows, Loop cols);
  int64_t bytes_after(int64_t offset) const { return zone_bytes_ - offset % zone_bytes_; }

  const TablePlan& plan_;
  byte* start_;  // The target's lowest address.
  DType wide_;
  int64_t zone_bytes_;
  int64_t room_ = 0;                                        // For more pieces.
  std::unordered_map<int64_t, std::vector<Piece>> pieces_;  // Of each zone, in the entries' order.
};

}  // namespace slicekit::cpu
