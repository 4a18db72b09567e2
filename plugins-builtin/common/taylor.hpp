// Taylor polynomials of the exponential, factored to take few products, and how far they reach.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

namespace common {

/// Each power after the first is the product of the one before it with the first or with itself.
inline constexpr std::array taylor_powers{1, 2, 3, 6};

/// With the first few powers of X, and R = left · right, the polynomial is I + X + rest + z · y.
/// Each factor is a sum of the powers, and the last three also of R, whose weight follows theirs.
/// The weights solve the equations that match coefficients, in 50 digits. Degree 18 takes the root
/// that Bader, Blanes and Casas found (2019).
struct Taylor {
  using Weights = std::array<double, taylor_powers.size() + 1>;

  int degree;
  /// Up to these norms, the backward error is below the unit roundoff.
  double single_reach;
  double double_reach;
  std::array<Weights, 2> left_right;
  std::array<Weights, 3> y_z_rest;
};

/// Entry i uses i + 1 powers, and so i + 2 products in all.
inline constexpr std::array<Taylor, taylor_powers.size()> taylor_polynomials{{
    {4, 0.0511, 0.000339, {{{1}, {1}}}, {{{0, 1}, {1.0 / 6, 1.0 / 24}, {0, 0.5}}}},
    {8,
     0.580,
     0.0499,
     {{{0, 1}, {0.019920476822239894, 0.004980119205559973}}},
     {{{0.8765009801785554, 0.07665265321119147, 1},
       {0, 0.12255211501120747, 1},
       {0, 0.5, 2.9743072048476265}}}},
    {12,
     1.46,
     0.299,
     {{{0, 0, 1}, {0.0021931723165325634, 0.0002741465395665704, 4.569108992776174e-05}}},
     {{{1.3093238729699403, 0.11894878523153073, 0.021826388294580373, 1},
       {0, 0.11462406647918726, 0.012167782611674359, 1},
       {0, 0.5, 0.016586640008573295, 5.5174437753376075}}}},
    {18,
     3.01,
     1.09,
     {{{0.023035728517845265, 0.0018428582814276212, 0.00020476203126973568, 0},
       {0, 0.40230560302734375, 0.07379150390625, 6.103515625e-05}}},
     {{{-0.06764045190713819, 0.06759613017704597, 0.029555257042931552, -1.391802575160607e-05, 1},
       {1.6125176868819238, 0.12477411482493252, 0.02257315581805103, 1.9579475957000985e-05, 1},
       {0, 0.6090714250489465, 0.16942415471701652, -0.00048576227860552416,
        -11.148502971774368}}}},
}};

/// The binary logarithm of a g with ‖Xᵏ‖ ≤ ‖X‖ gᵏ⁻¹ for each k above `degree`, from those of the
/// norms of the first few powers. It can stand for ‖X‖ in the bound on the backward error, and for
/// a large or non-normal matrix is far smaller.
inline double log_growth(std::span<const double> log_norms, int degree) {
  const int highest = taylor_powers[log_norms.size() - 1];
  std::array<double, taylor_polynomials.back().degree + taylor_powers.back() + 1> bounds{};
  // Later powers are these times multiples of the highest.
  double growth = log_norms.back() / highest;
  for (int k = 1; k <= degree + highest; ++k) {
    bounds[k] = bounds[k - 1] + log_norms[0];
    for (std::size_t i = 1; i < log_norms.size() && taylor_powers[i] <= k; ++i) {
      bounds[k] = std::min(bounds[k], bounds[k - taylor_powers[i]] + log_norms[i]);
    }
    if (k > degree) {
      growth = std::max(growth, (bounds[k] - log_norms[0]) / (k - 1));
    }
  }
  return growth;
}

}  // namespace common
