find_package(FastFloat REQUIRED)
find_package(ZLIB REQUIRED)

lacuna_folder(sparse
  assemble.cpp convert.cpp elementwise.cpp eliminate.cpp entry_bands.cpp matrix_builder.cpp multiply.cpp norm.cpp
  pattern.cpp print.cpp product.cpp reassemble.cpp sorted_band.cpp sparse_matrix.cpp transpose.cpp
  market/line_reader.cpp market/line_writer.cpp market/read.cpp market/scanner.cpp market/write.cpp)
target_link_libraries(lacuna_sparse PRIVATE FastFloat::fast_float ZLIB::ZLIB)
