find_package(FastFloat REQUIRED)
find_package(ZLIB REQUIRED)

lacuna_folder(sparse
  convert.cpp elementwise.cpp eliminate.cpp eliminated_unknowns.cpp matrix_builder.cpp matrix_shape.cpp matrix_state.cpp
  multiply.cpp pattern.cpp print.cpp product.cpp rules.cpp sample.cpp sparse_matrix.cpp survey.cpp transpose.cpp
  assembly/assemble.cpp assembly/band_sort.cpp assembly/band_table.cpp assembly/entry_bands.cpp assembly/reassemble.cpp
  gpu/cusparse.cpp gpu/gpu_csr.cpp gpu/transfer.cpp
  market/read.cpp market/scanner.cpp market/write.cpp
  text/line_reader.cpp text/line_writer.cpp text/word_reader.cpp)
target_link_libraries(lacuna_sparse PRIVATE FastFloat::fast_float ZLIB::ZLIB)

foreach(name assemble borrow combine convert eliminate sample survey)
  target_sources(lacuna_sparse PRIVATE gpu/${name}.cpp)
  lacuna_embed_ptx(lacuna_sparse lacuna_${name}_ptx gpu/${name}.cu)
endforeach()
if(LACUNA_CUDA)
  target_sources(lacuna_sparse PRIVATE gpu/nvidia/matrices.cpp gpu/nvidia/session.cpp gpu/nvidia/vectors.cpp)
  target_include_directories(lacuna_sparse SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
else()
  target_sources(lacuna_sparse PRIVATE gpu/no_cusparse.cpp)
endif()
