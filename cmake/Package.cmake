# The installed package, for find_package(Lacuna). It holds no absolute path, so the prefix can be moved.
include(CMakePackageConfigHelpers)

set(needs_of_c "")
if(LACUNA_STATIC)
  lacuna_finish_static_libraries()
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Lacuna)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/lacuna TYPE INCLUDE)
install(EXPORT LacunaTargets NAMESPACE Lacuna:: DESTINATION ${package_folder})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/LacunaConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
configure_file(${PROJECT_SOURCE_DIR}/cmake/LacunaConfig.cmake.in ${PROJECT_BINARY_DIR}/LacunaConfig.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/LacunaConfig.cmake ${PROJECT_BINARY_DIR}/LacunaConfigVersion.cmake
        DESTINATION ${package_folder})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE pkg_config_to_prefix)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE prefix_to_headers)
configure_file(${PROJECT_SOURCE_DIR}/cmake/lacuna.pc.in ${PROJECT_BINARY_DIR}/lacuna.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/lacuna.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# `cpack` makes an archive and a Debian package of it. A parent project's own packages are its own business.
if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_NAME lacuna)
  set(CPACK_PACKAGE_VENDOR "The Lacuna project")
  set(CPACK_PACKAGE_CONTACT "The Lacuna project")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libeigen3-dev)
  include(CPack)
endif()
