"""American options priced by QuantLib."""

import QuantLib as ql

TODAY = ql.Date(1, 1, 2020)


def pricer(engine, kind, spot, strike, rate, dividend, volatility, expiry):
    """A function that prices the option afresh with `engine(process)`.

    QuantLib counts whole days, so time is rescaled to make the expiry one year.
    """
    ql.Settings.instance().evaluationDate = TODAY
    days = ql.Actual365Fixed()
    curves = (ql.YieldTermStructureHandle(ql.FlatForward(TODAY, r * expiry, days)) for r in (dividend, rate))
    surface = ql.BlackConstantVol(TODAY, ql.NullCalendar(), volatility * expiry**0.5, days)
    process = ql.BlackScholesMertonProcess(
        ql.QuoteHandle(ql.SimpleQuote(spot)), *curves, ql.BlackVolTermStructureHandle(surface)
    )
    payoff = ql.PlainVanillaPayoff(ql.Option.Call if kind == "call" else ql.Option.Put, strike)
    option = ql.VanillaOption(payoff, ql.AmericanExercise(TODAY, TODAY + 365))

    def price():
        option.setPricingEngine(engine(process))
        return option.NPV()

    return price


def finite_differences(n_space, n_time):
    return lambda process: ql.FdBlackScholesVanillaEngine(process, n_time, n_space)


def extrapolated(n_space, n_time, option):
    """A pricer that takes one Richardson step in time, which removes the engine's first-order error."""
    coarse, fine = (pricer(finite_differences(n_space, n), **option) for n in (n_time // 2, n_time))
    return lambda: 2 * fine() - coarse()


def fixed_point(scheme):
    return lambda process: ql.QdFpAmericanEngine(process, scheme)


SCHEMES = {
    "fast": ql.QdFpAmericanEngine.fastScheme(),
    "accurate": ql.QdFpAmericanEngine.accurateScheme(),
    "high precision": ql.QdFpAmericanEngine.highPrecisionScheme(),
}
