lacuna_folder(numerics
  random.cpp sampling.cpp
  arrays/gather.cpp arrays/order_by_cell.cpp arrays/radix_sort.cpp arrays/scan.cpp
  decompositions/decompositions.cpp)
