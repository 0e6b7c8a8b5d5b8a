# Each subfolder is one program.
file(GLOB programs CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(program ${programs})
  get_filename_component(folder ${program} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
