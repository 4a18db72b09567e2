// Reference BLAS and LAPACK over checked matrices of any of their four types, for queued work.
// A returned integer is LAPACK's `info`.
#pragma once

#include "operands.hpp"

namespace stand_in::reference {

// Also takes halves, which it multiplies in single precision and rounds once.
void gemm(char operation_a, char operation_b, const void* alpha, const Matrix& a, const Matrix& b,
          const void* beta, const Matrix& c);
void trsm(char side, char triangle, char operation, char diagonal, const void* alpha,
          const Matrix& a, const Matrix& b);

// Pivots are row swaps counted from 1, in 32 or 64 bits.
int getrf(const Matrix& a, const Matrix& pivots);
void getrs(char operation, const Matrix& a, const Matrix& pivots, const Matrix& b);
int potrf(char triangle, const Matrix& a);
void geqrf(const Matrix& a, const Matrix& tau);
void ungqr(const Matrix& a, const Matrix& tau);

int heev(char job, char triangle, const Matrix& a, const Matrix& values);
// For real `a`, real `values` are all the real parts and then all the imaginary ones.
int geev(char job, const Matrix& a, const Matrix& values, const Matrix& vectors);
int gesvd(char job_u, char job_vh, const Matrix& a, const Matrix& values, const Matrix& u,
          const Matrix& vh);
// Replaces a square matrix by its conjugate transpose.
void adjoin(const Matrix& a);

}  // namespace stand_in::reference
