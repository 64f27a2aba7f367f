#pragma once

#include <cusparse.h>

#include <string>

#include "core/platform/shared_library.hpp"

namespace lacuna::detail {

/// The functions of cuSPARSE that Lacuna calls. Making this throws DeviceError if any is missing.
struct CusparseLibrary {
  SharedLibrary library{"libcusparse.so." + std::to_string(CUSPARSE_VER_MAJOR), "NVIDIA's cuSPARSE library"};
  LACUNA_IMPORT(cusparseGetErrorName);
  LACUNA_IMPORT(cusparseGetErrorString);
  LACUNA_IMPORT(cusparseCreate);
  LACUNA_IMPORT(cusparseDestroy);
  LACUNA_IMPORT(cusparseGetVersion);
  LACUNA_IMPORT(cusparseSetStream);
  LACUNA_IMPORT(cusparseCreateCsr);
  LACUNA_IMPORT(cusparseCreateBsr);
  LACUNA_IMPORT(cusparseDestroySpMat);
  LACUNA_IMPORT(cusparseCsrSetPointers);
  LACUNA_IMPORT(cusparseSpMatGetSize);
  LACUNA_IMPORT(cusparseSpMatSetValues);
  LACUNA_IMPORT(cusparseSpMatSetAttribute);
  LACUNA_IMPORT(cusparseCreateDnVec);
  LACUNA_IMPORT(cusparseDestroyDnVec);
  LACUNA_IMPORT(cusparseDnVecSetValues);
  LACUNA_IMPORT(cusparseSpMV_bufferSize);
  LACUNA_IMPORT(cusparseSpMV_preprocess);
  LACUNA_IMPORT(cusparseSpMV);
  LACUNA_IMPORT(cusparseSpSV_createDescr);
  LACUNA_IMPORT(cusparseSpSV_destroyDescr);
  LACUNA_IMPORT(cusparseSpSV_bufferSize);
  LACUNA_IMPORT(cusparseSpSV_analysis);
  LACUNA_IMPORT(cusparseSpSV_solve);
  LACUNA_IMPORT(cusparseSpGEMM_createDescr);
  LACUNA_IMPORT(cusparseSpGEMM_destroyDescr);
  LACUNA_IMPORT(cusparseSpGEMM_workEstimation);
  LACUNA_IMPORT(cusparseSpGEMM_estimateMemory);
  LACUNA_IMPORT(cusparseSpGEMM_compute);
  LACUNA_IMPORT(cusparseSpGEMM_copy);
  LACUNA_IMPORT(cusparseCreateMatDescr);
  LACUNA_IMPORT(cusparseDestroyMatDescr);
  LACUNA_IMPORT(cusparseXcsrgeam2Nnz);
  LACUNA_IMPORT(cusparseScsrgeam2_bufferSizeExt);
  LACUNA_IMPORT(cusparseDcsrgeam2_bufferSizeExt);
  LACUNA_IMPORT(cusparseScsrgeam2);
  LACUNA_IMPORT(cusparseDcsrgeam2);
  LACUNA_IMPORT(cusparseCsr2cscEx2_bufferSize);
  LACUNA_IMPORT(cusparseCsr2cscEx2);
};

}  // namespace lacuna::detail
