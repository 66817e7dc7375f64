# How the linkers of Linux and macOS differ.

# Lets `target` find the libraries that are installed beside it.
function(slicekit_search_own_folder target)
  if(APPLE)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH @loader_path)
  else()
    # An RPATH, unlike a RUNPATH, lets the interpreter's own apply too. Under conda the system's
    # older libstdc++ would otherwise be loaded first, and PyTorch's import would then fail.
    target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN)
  endif()
endfunction()

# `target` then exports only the symbols that match `pattern`, and none of its static libraries'.
function(slicekit_export_only target pattern)
  if(APPLE)
    target_link_options(${target} PRIVATE "LINKER:-exported_symbol,_${pattern}")
  else()
    file(CONFIGURE OUTPUT ${target}.map CONTENT "{ global: ${pattern}; local: *; };\n")
    target_link_options(${target} PRIVATE
      LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  endif()
endfunction()
