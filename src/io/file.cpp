#include "slicekit/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <system_error>

#include "core/layout.hpp"
#include "core/text.hpp"
#include "io/changes.hpp"
#include "io/mapping.hpp"

namespace slicekit {

struct File::State : Immovable {
  explicit State(std::string file_name) : name(std::move(file_name)) {}
  ~State() {
    if (descriptor >= 0) close(descriptor);
  }

  [[noreturn]] void fail_with(int code) const {
    throw FileError(joined("cannot read ", name, ": ", std::generic_category().message(code)),
                    code);
  }

  struct stat status() const {
    struct stat found{};
    if (fstat(descriptor, &found) != 0) fail_with(errno);
    return found;
  }

  /// The state exists before `opener` gives a descriptor, so that any failure closes it.
  static std::shared_ptr<State> of(std::string name, bool is_watched, FunctionRef<int()> opener) {
    auto state = std::make_shared<State>(std::move(name));
    state->descriptor = opener();
    if (state->descriptor < 0) state->fail_with(errno);
    const struct stat status = state->status();
    if (!S_ISREG(status.st_mode))
      throw FileError(joined(state->name, " is not a regular file"), EINVAL);
    if (is_watched) state->changes.emplace(state->descriptor, status);
    state->mapping.emplace(state->descriptor);
    return state;
  }

  std::string name;
  int descriptor = -1;
  std::optional<io::ChangeDetector> changes;
  mutable std::optional<io::Mapping> mapping;
};

// Without `O_NONBLOCK`, opening a pipe would wait for a writer.
File::File(const std::filesystem::path& path)
    : File(State::of(path.string(), true,
                     [&] { return open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK); })) {}

File::File(int descriptor, std::string name)
    : File(State::of(std::move(name), true,
                     [&] { return fcntl(descriptor, F_DUPFD_CLOEXEC, 0); })) {}

File File::growing(int descriptor, std::string name) {
  return File(
      State::of(std::move(name), false, [&] { return fcntl(descriptor, F_DUPFD_CLOEXEC, 0); }));
}

const std::string& File::name() const { return state_->name; }

int File::descriptor() const { return state_->descriptor; }

int64_t File::size() const { return state_->status().st_size; }

io::Mapping& File::mapping() const { return *state_->mapping; }

bool File::is_watched() const { return state_->changes.has_value(); }

bool File::has_changed() const {
  return state_->changes && state_->changes->has_changed([&] { return state_->status(); });
}

void File::check() const {
  if (!has_changed()) return;
  fail<ValueError>(name(), " has changed since it was opened, in its contents or its attributes; ",
                   "open it again");
}

void File::read(byte* to, int64_t offset, int64_t bytes) const {
  for (int64_t done = 0; done < bytes;) {
    const ssize_t got = pread(state_->descriptor, to + done, bytes - done, offset + done);
    if (got == 0)
      throw FileError(joined(name(), " has shrunk: it has no byte ", offset + done), EIO);
    if (got < 0 && errno != EINTR) state_->fail_with(errno);
    done += std::max<ssize_t>(got, 0);
  }
}

namespace {

int64_t end_of(const FileArray& x) {
  if (checked_size(x.shape(), x.dtype()) * x.dtype().size() == 0) return 0;
  int64_t begin = x.offset();
  int64_t end = 0;
  bool overflows = __builtin_add_overflow(begin, x.dtype().size(), &end);
  for (int axis = 0; axis < x.shape().size(); ++axis) {
    int64_t reach = 0;
    overflows |= __builtin_mul_overflow(x.shape()[axis] - 1, x.strides()[axis], &reach);
    int64_t& side = reach < 0 ? begin : end;
    overflows |= __builtin_add_overflow(side, reach, &side);
  }
  if (overflows || begin < 0) {
    fail<ValueError>("an array of shape ", x.shape(), " at byte ", x.offset(),
                     " lies outside any file");
  }
  return end;
}

}  // namespace

FileArray::FileArray(File file, int64_t offset, DType dtype, const Shape& shape,
                     const Strides& strides)
    : file_(std::move(file)), offset_(offset), dtype_(dtype), shape_(shape), strides_(strides) {
  if (strides.size() != shape.size()) {
    fail<ValueError>("an array with ", shape.size(), " axes needs as many strides, but got ",
                     strides.size());
  }
  end_ = end_of(*this);
  check_extent();
}

void FileArray::check() const {
  // A file that has not changed still has the size that the constructor saw.
  if (file_.is_watched() && !file_.has_changed()) return;
  check_extent();
  file_.check();
}

void FileArray::check_extent() const {
  if (const int64_t size = file_.size(); end_ > size) {
    fail<ValueError>(file_.name(), " is truncated: it has ", size, " bytes, but an array of shape ",
                     shape_, " in it ends at byte ", end_);
  }
}

}  // namespace slicekit
