# The installed package, for find_package(Lacuna). It holds no absolute path, so the prefix can be moved.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Lacuna)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/lacuna TYPE INCLUDE)
install(EXPORT LacunaTargets NAMESPACE Lacuna:: DESTINATION ${package_folder})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/LacunaConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_SOURCE_DIR}/cmake/LacunaConfig.cmake ${PROJECT_BINARY_DIR}/LacunaConfigVersion.cmake
        DESTINATION ${package_folder})
