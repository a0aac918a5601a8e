"""True formulas as typed in papers on linear optics and Haar averages, each with its options (model-labelled)."""

PROBLEM = {"state": "1,1,0,0", "observable": "n0", "postselect": "unbunched"}
_TERM = r"\frac{\|P_k^{(n)}(\rho)\|_2^2 \, \|P_k^{(n)}(O)\|_2^2}{d_k^{(n)}}"
PAPER_FORMULAS = [
    # The decomposition and the moments of the cost
    (rf"\mathbb{{E}}_{{U}}[f_{{U}}(\rho,O)^{{2}}] = \sum_{{k=0}}^{{n}} {_TERM},", PROBLEM),
    (rf"\mathrm{{Var}}_{{U}}[f_U(\rho,O)] = \sum_{{k=1}}^{{n}} {_TERM}.", PROBLEM),
    (rf"\mathrm{{Var}}[\partial_{{\mu}} f] = \sum_{{k=1}}^{{n}} \frac{{c_k}}{{m^2}} {_TERM}", PROBLEM),
    (r"\operatorname{Var}(f) = \mathbb{E}[f^2] - \mathbb{E}_U[f]^2", PROBLEM),
    (r"d _ { k } ^ { ( n ) } = \frac { 2 k + m - 1 } { m - 1 } \binom { k + m - 2 } { k } ^ { 2 } \, .", {}),
    (r"c_{k}/m^{2}=2k(k+m-1)/m^{2}", {}),
    (r"[L,R] = H", {}),
    (r"[H,R] = 2R", {}),
    (r"[L,R](X) = (2n+m) X", {}),
    (r"RL P_k^{(n)}(X) = (n-k)(n+k+m-1) P_k^{(n)}(X)", {}),
    (r"\sum_{k=0}^{n} P_k^{(n)} = \mathbb{I}", {}),
    (r"P_k^{(n)} P_l^{(n)} = \delta_{kl} P_k^{(n)}", {}),
    (r"\|X\|_{\mathrm{HS}}^2 = \sum_{k=0}^n \left\| P_k^{(n)} X \right\|^2_{\mathrm{HS}}", {}),
    (r"\lVert P_0^{(n)}(X) \rVert_2^2 = \frac{|\mathrm{Tr}\,X|^2}{\binom{m+n-1}{n}}", {}),
    (r"\mathrm{Tr}[X^\dagger X] = \langle X, X \rangle_{\rm HS}", {}),
    (r"\mathrm{Tr}[R(X)] = (n+m)\,\mathrm{Tr}[X]", {}),
    # Haar averages
    (r"\mathbb{E}|U_{11}|^{4} = \frac{2}{m(m+1)}", {}),
    (r"\mathbb{E}_{U \sim \mathrm{Haar}(d)}\left[|U_{11}|^2 |U_{12}|^2\right] = \frac{1}{d(d+1)}", {}),
    (r"\int_{U(d)} |U_{11}|^2 |U_{22}|^2 \, dU = \frac{1}{d^2-1}", {}),
    (r"\int dU \, U_{11} U_{22} \bar{U}_{12} \bar{U}_{21} = -\frac{1}{d(d^2-1)}", {}),
    (r"\int_{\mathcal{U}(N)} U_{1,1} \overline{U_{1,1}} \, \mathrm{d}\mu(U) = \tfrac{1}{N}", {}),
    (r"\int dU |U_{i,j}|^2 = \int dU U_{i,j} U_{i,j}^*", {}),
    (r"\int_{U(d)} U_{ij} \overline{U_{kl}} \, dU = \frac{\delta_{ik}\delta_{jl}}{d}", {}),
    (r"\mathbb{E}[U_{ij} U^\dagger_{j'i'}] = \frac{1}{m} \delta_{ii'} \delta_{jj'}", {}),
    (r"\mathbb{E} \sum_{j=1}^{m} |U_{1j}|^2 = 1", {}),
    (r"\mathbb{E}_{U(N)} |U_{1,1}|^{2t} = \binom{t+N-1}{t}^{-1}", {"assume": "t >= 1"}),
    (r"\mathrm{Var}\left(|U_{11}|^2\right) = \frac{m-1}{m^2(m+1)}", {}),
    (r"\mathbb{E}\,|U_{11}U_{22} + U_{12}U_{21}|^2 = \binom{m+1}{2}^{-1}", {}),
    (r"\mathbb{E}_{U \in U(3)} \bigl|\operatorname{Tr} U\bigr|^4 = 2", {}),
    (r"\operatorname { E } _ { U } \Big [ | U _ { 1 1 } | ^ { 2 } \Big ] = 1 \Big/ m", {}),
    (r"\text{Wg}([2], d) = \frac{-1}{d(d^2-1)}", {}),
    (r"\mathrm{Wg}([2,1], d) = \frac{-1}{(d^2-1)(d^2-4)}", {}),
    # Mode operators
    (r"[\hat a_0, (\hat a_0^\dagger)^2] = 2 \hat a_0^\dagger .", {}),
    (r"[\hat{a}_i, \hat{a}_j^\dagger] = \delta_{ij}", {}),
    (r"[\hat a, \hat a^\dagger] = \mathbb{1}", {}),
    (r"\left[\hat{n}, \hat{a}^{\dagger}\right] = \hat{a}^{\dagger}", {}),
    (r"a^{\dagger} a^{\dagger} a a = a^\dagger a (a^\dagger a - 1)", {}),
    (r"[\hat{a}^\dagger_i \hat{a}_j, \hat{a}^\dagger_p] = \delta_{jp} \hat{a}^\dagger_i", {}),
    (
        r"\{X_0, Z_0\} = 2 \hat a_0^\dagger (\hat n_0 - \hat n_1) \hat a_1"
        r" + 2 \hat a_1^\dagger (\hat n_0 - \hat n_1) \hat a_0",
        {},
    ),
    ("\\hat{b} := \\frac{\\hat a_1 + \\hat a_2}{\\sqrt2}\n[\\hat b, \\hat b^\\dagger] = 1", {}),
    (
        "\\hat J_x := \\tfrac12 (a_1^\\dagger a_2 + a_2^\\dagger a_1)\n"
        "\\hat J_y := \\tfrac{i}{2} (a_2^\\dagger a_1 - a_1^\\dagger a_2)\n"
        "\\hat J_z := \\tfrac12 (\\hat n_1 - \\hat n_2)\n"
        "[\\hat J_x, \\hat J_y] = i \\hat J_z",
        {},
    ),
    # Scalars
    (r"\frac{1}{\binom{d+1}{2}} = \frac{2}{d(d+1)}", {"assume": "d >= 1"}),
    (r"(2n-1)!! = \frac{(2n)!}{2^n n!}", {}),
    (r"\frac{\bar n}{\bar n + 1} < 1, \quad \bar{n} \ge 0", {}),
    ("N_{\\mathrm{eff}} := \\eta n\nN_\\text{eff}^2 \\le n^2 \\quad 0 \\le \\eta \\le 1", {}),
    (r"\left| \frac{1}{d+1} - \frac{1}{d} \right| \le \frac{1}{d^2}", {"assume": "d >= 1"}),
    (r"\left. \frac{n(m-n)}{m^2} \right|_{m=2n} = \frac14", {"assume": "n >= 1"}),
    (r"\left. \binom{m}{2} \middle/ \binom{m+1}{2} \right. = \frac{m-1}{m+1}", {}),
]
