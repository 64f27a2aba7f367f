find_package(nlohmann_json REQUIRED)
find_package(PNG REQUIRED)

lacuna_test(cli EVERY_DEVICE SOURCES cache_test.cpp command.cpp diffuse_display_test.cpp diffuse_errors_test.cpp
                        diffuse_test.cpp input_files_test.cpp layouts_test.cpp matrix_commands_test.cpp
                        volume_files_test.cpp
            LIBRARIES Lacuna::io reference_grid PNG::PNG nlohmann_json::nlohmann_json)
target_compile_definitions(test_cli PRIVATE LACUNA_HAS_CUDA=$<BOOL:${LACUNA_CUDA}>)
set_source_files_properties(command.cpp PROPERTIES COMPILE_DEFINITIONS LACUNA_COMMAND="$<TARGET_FILE:lacuna_cli>")
add_dependencies(test_cli lacuna_cli)
# Its reference loops run over a million cells.
set_source_files_properties(diffuse_test.cpp PROPERTIES COMPILE_OPTIONS -O1)
