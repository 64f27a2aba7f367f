find_package(FastFloat REQUIRED)
find_package(ZLIB REQUIRED)

lacuna_folder(sparse
  convert.cpp elementwise.cpp eliminate.cpp matrix_builder.cpp multiply.cpp norm.cpp pattern.cpp print.cpp product.cpp
  sparse_matrix.cpp transpose.cpp
  assembly/assemble.cpp assembly/band_sort.cpp assembly/band_table.cpp assembly/entry_bands.cpp assembly/reassemble.cpp
  market/line_reader.cpp market/line_writer.cpp market/read.cpp market/scanner.cpp market/write.cpp)
target_link_libraries(lacuna_sparse PRIVATE FastFloat::fast_float ZLIB::ZLIB)
