# Says whether the CUDA toolkit will do, and which GPUs to compile for.
include(CheckLanguage)

# The kernels are C++20, which nvcc has had since 12.0, but 12.0 and 12.4 do not compile them.
set(slicekit_oldest_cuda 12.6)

# Sets `result` to the reason why `nvcc` cannot compile the kernels, or to nothing.
function(slicekit_cuda_obstacle result nvcc)
  execute_process(COMMAND ${nvcc} --version OUTPUT_VARIABLE banner ERROR_QUIET)
  set(obstacle "")
  if(NOT banner MATCHES "release ([0-9.]+)")
    set(obstacle "no nvcc was found")
  elseif(CMAKE_MATCH_1 VERSION_LESS slicekit_oldest_cuda)
    set(obstacle "${nvcc} is from CUDA ${CMAKE_MATCH_1}, and ${slicekit_oldest_cuda} or later is needed")
  elseif(SLICEKIT_CUDA STREQUAL AUTO)
    # Under ON, enable_language makes the same trial, and prints why it fails.
    check_language(CUDA)
    if(NOT CMAKE_CUDA_COMPILER)
      set(obstacle "${nvcc} cannot compile a trial program")
      unset(CMAKE_CUDA_COMPILER CACHE) # The next run then tries again.
    endif()
  endif()
  set(${result} "${obstacle}" PARENT_SCOPE)
endfunction()

# Sets `result` to the architectures of this machine's GPUs. Where there is none, or one that `nvcc`
# does not know, it is those of each family from Turing on. A number with no suffix also gives PTX,
# which the driver compiles for any later GPU.
function(slicekit_cuda_architectures result nvcc)
  execute_process(COMMAND ${nvcc} --list-gpu-code OUTPUT_VARIABLE known COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
    OUTPUT_VARIABLE found ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+" known "${known}")
  string(REGEX MATCHALL "[0-9]+[.][0-9]" found "${found}")
  string(REPLACE "." "" found "${found}")
  list(REMOVE_DUPLICATES found)
  foreach(architecture IN LISTS found)
    if(architecture LESS 75 OR NOT architecture IN_LIST known)
      set(found "")
    endif()
  endforeach()
  if(NOT found)
    set(found 75)
    # Ada runs Ampere's code. Blackwell is two families.
    foreach(architecture 80 90 100 120)
      if(architecture IN_LIST known)
        list(APPEND found ${architecture}-real)
      endif()
    endforeach()
  endif()
  set(${result} ${found} PARENT_SCOPE)
endfunction()
