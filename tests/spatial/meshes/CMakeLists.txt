if(TARGET lacuna_io)  # which reads the real meshes
  lacuna_test(meshes EVERY_DEVICE
    SOURCES errors_test.cpp gradients_test.cpp level_set_test.cpp nesting_test.cpp queries_test.cpp
    LIBRARIES Lacuna::io)
endif()
