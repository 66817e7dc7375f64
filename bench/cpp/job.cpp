// Times one job of the sweep through the C++ interface, and prints the seconds that a call takes.
//
// The input has a line for the verb, one for the index, and one for each array: its type, rank,
// shape and strides. Array `n` is in the file of that name; x and the value come first.
#include <algorithm>
#include <chrono>
#include <fstream>
#include <functional>
#include <iostream>
#include <slicekit/slicekit.hpp>
#include <vector>

namespace {

using namespace slicekit;

DType dtype_named(const std::string& name) {
  int code = 0;
  while (code < DType::Opaque && DType(static_cast<DType::Code>(code)).name() != name) ++code;
  return static_cast<DType::Code>(code);
}

std::vector<Array> read_arrays() {
  std::vector<Array> arrays;
  int rank = 0;
  for (std::string type; std::cin >> type >> rank;) {
    Shape shape(rank, 0);
    Strides strides(rank, 0);
    for (std::int64_t& length : shape) std::cin >> length;
    for (std::int64_t& stride : strides) std::cin >> stride;
    const FileArray stored(File(std::to_string(arrays.size())), 0, dtype_named(type), shape);
    arrays.push_back(get(stored, {}).with_layout(0, shape, strides));
  }
  return arrays;
}

std::function<Array()> call_for(const std::string& verb, const Array& x, const Index& index,
                                const Array& value) {
  if (verb == "get") return [&] { return get(x, index); };
  if (verb == "updated") return [&] { return updated(x, index, value); };
  if (verb == "embed") return [&] { return embed(value, x.shape(), index); };
  return [&, options = WriteOptions{verb == "add" ? Reduce::Add : Reduce::None}] {
    set(x, index, value, options);
    return x;
  };
}

double seconds_per_call(const std::function<Array()>& call, int calls) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

}  // namespace

int main() try {
  std::string verb;
  std::string text;
  std::getline(std::getline(std::cin, verb), text);
  const std::vector<Array> arrays = read_arrays();
  const Index index = parse_index(text, std::span(arrays).subspan(2));
  const std::function<Array()> call = call_for(verb, arrays[0], index, arrays[1]);

  const Array result = get(call(), {});
  std::ofstream("result").write(reinterpret_cast<char*>(result.bytes()), result.size_in_bytes());
  const int calls = static_cast<int>(0.008 / seconds_per_call(call, 2)) + 1;
  std::vector<double> times(3);
  std::ranges::generate(times, [&] { return seconds_per_call(call, calls); });
  std::ranges::sort(times);
  std::cout << times[1] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
