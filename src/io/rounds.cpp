#include "io/rounds.hpp"

#include <exception>
#include <vector>

#include "cpu/threads.hpp"

namespace slicekit::io {

void work_in_rounds(int64_t count, double cost, Interrupts& interrupts,
                    FunctionRef<void(Backlog&)> work) {
  struct Task {
    Backlog backlog;
    std::exception_ptr failure;
  };
  std::vector<Task> tasks(
      std::min<int64_t>(cpu::threads_for(static_cast<double>(count) * cost), count));
  for (int i = 0; i < std::ssize(tasks); ++i) {
    const cpu::Share share{i, static_cast<int>(tasks.size())};
    tasks[i].backlog = {share.begin(count), share.end(count)};
  }
  while (!tasks.empty()) {
    interrupts.check();
    const int left = static_cast<int>(tasks.size());
    cpu::parallel(left, [&](cpu::Share share) {
      try {
        for (int64_t i = share.begin(left); i < share.end(left); ++i) {
          work(tasks[i].backlog);
          if (!tasks[i].backlog.is_empty()) break;
        }
      } catch (const std::exception&) {
        tasks[share.index].failure = std::current_exception();
      }
    });
    for (const Task& task : tasks) {
      if (task.failure) std::rethrow_exception(task.failure);
    }
    std::erase_if(tasks, [](const Task& task) { return task.backlog.is_empty(); });
  }
}

}  // namespace slicekit::io
