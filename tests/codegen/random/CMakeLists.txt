lacuna_test(random EVERY_DEVICE
  SOURCES any_array.cpp array_shapes.cpp arrays_test.cpp code.cpp element_kinds.cpp fields_test.cpp guard_page_watch.cpp
          self_checks_test.cpp shrink.cpp shrink_test.cpp trial.cpp
  LIBRARIES Lacuna::lacuna)
# These two are mostly templates, and take as long to compile as the others together.
set_source_files_properties(element_kinds.cpp fields_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
