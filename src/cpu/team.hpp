#pragma once

#include "cpu/threads.hpp"

// slicekit's own threads, which are OpenMP's. A build without OpenMP has a team of one.
namespace slicekit::cpu {

int default_team_size();

/// It runs `work` on the calling thread alone while another call has the team.
void run_on_team(int threads, FunctionRef<void(Share)> work);

}  // namespace slicekit::cpu
