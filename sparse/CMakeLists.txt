lacuna_folder(sparse assemble.cpp convert.cpp elementwise.cpp eliminate.cpp entry_bands.cpp matrix_builder.cpp
              multiply.cpp norm.cpp pattern.cpp print.cpp product.cpp sparse_matrix.cpp transpose.cpp)
