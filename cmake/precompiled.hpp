// What most of the library's files read.
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>
#include <atomic>
#include <complex>
#include <ranges>

#include "core/reductions.hpp"
#include "core/text.hpp"
#include "plan/plan.hpp"
