// The whole lane library: linear algebra on small matrices, one in each SIMD lane. Start at
// pack.hpp.
#pragma once

#include <hyperfold/lanes/cholesky.hpp>
#include <hyperfold/lanes/exponential.hpp>
#include <hyperfold/lanes/general.hpp>
#include <hyperfold/lanes/hermitian.hpp>
#include <hyperfold/lanes/lu.hpp>
#include <hyperfold/lanes/product.hpp>
#include <hyperfold/lanes/qr.hpp>
#include <hyperfold/lanes/schur.hpp>
#include <hyperfold/lanes/svd.hpp>
#include <hyperfold/lanes/transfer.hpp>
#include <hyperfold/lanes/triangular.hpp>
