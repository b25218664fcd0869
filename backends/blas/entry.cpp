#include "blas/backend.hpp"

const tn_backend* tn_plugin_entry(uint32_t /*core_abi*/) { return &truenear::blas::backend(); }
