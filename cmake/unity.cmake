# Reading the standard library's headers takes longer than compiling most files does, so those of one
# folder are compiled together. CMake leaves out a file that has options of its own, as each kernel does.
function(slicekit_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${SLICEKIT_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "[.]cpp$")
  foreach(source IN LISTS sources)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE path)
    cmake_path(GET path PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP "${group}")
  endforeach()
endfunction()
