#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace slicekit {

/// A vector whose first `N` elements need no heap. A small slice takes less time than two
/// allocations, so shapes, indices and plans all live in one of these.
template <class T, int N>
class SmallVector {
 public:
  using value_type = T;
  using iterator = T*;
  using const_iterator = const T*;

  // Not defaulted: value initialisation would then clear the whole inline buffer.
  SmallVector() {}  // NOLINT(modernize-use-equals-default)
  SmallVector(std::initializer_list<T> values) { append(values.begin(), values.end()); }
  SmallVector(int count, const T& value) { resize(count, value); }
  template <std::forward_iterator Iterator>
  SmallVector(Iterator first, Iterator last) {
    append(first, last);
  }
  SmallVector(const SmallVector& other) { append(other.begin(), other.end()); }
  SmallVector(SmallVector&& other) noexcept { take(other); }
  ~SmallVector() { release(); }

  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) {
      clear();
      append(other.begin(), other.end());
    }
    return *this;
  }

  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this != &other) {
      release();
      data_ = inline_data();
      capacity_ = N;
      take(other);
    }
    return *this;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](int position) { return data_[position]; }
  const T& operator[](int position) const { return data_[position]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  /// The arguments must not refer to elements of this vector.
  template <class... Arguments>
  [[gnu::always_inline]] T& emplace_back(Arguments&&... arguments) {
    reserve(size_ + 1);
    T* added = ::new (static_cast<void*>(end())) T(std::forward<Arguments>(arguments)...);
    ++size_;
    return *added;
  }

  [[gnu::always_inline]] void push_back(T value) { emplace_back(std::move(value)); }
  void pop_back() { std::destroy_at(data_ + --size_); }
  void clear() { truncate(0); }

  void truncate(int count) {
    std::destroy(begin() + count, end());
    size_ = count;
  }

  void resize(int count, const T& value) {
    truncate(std::min(count, size_));
    while (size_ < count) emplace_back(value);
  }

  /// Sets the size, for a plain type, and leaves any new elements to be written through the result.
  T* resize_for_overwrite(int count) {
    static_assert(std::is_trivially_copyable_v<T>);
    reserve(count);
    size_ = count;
    return data_;
  }

  void insert(int position, T value) {
    push_back(std::move(value));
    for (T* place = end() - 1; place != begin() + position; --place) std::swap(place[-1], place[0]);
  }

  void erase(int position) {
    std::move(begin() + position + 1, end(), begin() + position);
    pop_back();
  }

  template <class Iterator>
  void append(Iterator first, Iterator last) {
    reserve(size_ + static_cast<int>(std::distance(first, last)));
    T* to = end();
    for (; first != last; ++first, ++to, ++size_) ::new (static_cast<void*>(to)) T(*first);
  }

  void reserve(int count) {
    if (count > capacity_) [[unlikely]] {
      grow(std::max(count, 2 * capacity_));
    }
  }

  friend bool operator==(const SmallVector& a, const SmallVector& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  T* inline_data() { return reinterpret_cast<T*>(buffer_); }

  [[gnu::noinline]] void grow(int capacity) {
    T* larger = std::allocator<T>().allocate(capacity);
    std::uninitialized_move(begin(), end(), larger);
    release();
    data_ = larger;
    capacity_ = capacity;
  }

  void release() {
    std::destroy(begin(), end());
    if (capacity_ > N) std::allocator<T>().deallocate(data_, capacity_);
  }

  void take(SmallVector& other) {
    if (other.capacity_ > N) {
      data_ = std::exchange(other.data_, other.inline_data());
      capacity_ = std::exchange(other.capacity_, N);
      size_ = std::exchange(other.size_, 0);
    } else {
      size_ = 0;
      append(std::make_move_iterator(other.begin()), std::make_move_iterator(other.end()));
    }
  }

  T* data_ = inline_data();
  int size_ = 0;
  int capacity_ = N;
  alignas(T) std::byte buffer_[N * sizeof(T)];
};

}  // namespace slicekit
