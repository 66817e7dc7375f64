#pragma once

#include "io/mapping.hpp"
#include "io/pieces.hpp"
#include "io/rounds.hpp"
#include "plan/plan.hpp"
#include "slicekit/file.hpp"

namespace slicekit::io {

/// Copies pieces from the page cache through a mapping, in any order and with no system call for
/// each. It gives up for good once they turn out not to be cached, because a disk is read better in
/// sorted ranges.
class MappedReader {
 public:
  MappedReader(const FileArray& x, byte* out, Interrupts& interrupts)
      : mapping_(x.file().mapping()), end_(x.end()), out_(out), interrupts_(interrupts) {}

  /// If it returns false, all of the pieces are still to be read.
  bool try_read(const Pieces& pieces);

  /// The same for one piece at each entry of a table, whose offsets the threads draw themselves.
  /// `piece` is what an entry with an offset of zero would read.
  bool try_read(const Pieces& piece, const TablePlan& plan);

 private:
  bool try_guarding(const Pieces& pieces, int64_t count);

  template <class List>
  bool try_batches(const Pieces& pieces, int64_t count, bool keeps_pages, const List& list);

  Mapping& mapping_;
  int64_t end_;
  byte* out_;
  Interrupts& interrupts_;
  std::atomic<bool> has_given_up_ = false;
  Deferred<Mapping::Guard> guard_;
};

}  // namespace slicekit::io
