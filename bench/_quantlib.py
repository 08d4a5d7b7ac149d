"""American options priced by QuantLib."""

import QuantLib as ql

TODAY = ql.Date(1, 1, 2020)


def pricer(engine, kind, spot, strike, rate, dividend, volatility, expiry, days=None):
    """A function that prices the option afresh with `engine(process)`.

    QuantLib counts whole days, so time is rescaled to make the expiry one year of 360.
    A list of `days` makes it Bermudan.
    """
    ql.Settings.instance().evaluationDate = TODAY
    count = ql.Actual360()
    curves = (ql.YieldTermStructureHandle(ql.FlatForward(TODAY, r * expiry, count)) for r in (dividend, rate))
    surface = ql.BlackConstantVol(TODAY, ql.NullCalendar(), volatility * expiry**0.5, count)
    process = ql.BlackScholesMertonProcess(
        ql.QuoteHandle(ql.SimpleQuote(spot)), *curves, ql.BlackVolTermStructureHandle(surface)
    )
    payoff = ql.PlainVanillaPayoff(ql.Option.Call if kind == "call" else ql.Option.Put, strike)
    exercise = ql.AmericanExercise(TODAY, TODAY + 360)
    option = ql.VanillaOption(
        payoff, ql.BermudanExercise([TODAY + day for day in days]) if days else exercise
    )

    def price():
        option.setPricingEngine(engine(process))
        return option.NPV()

    return price


def finite_differences(n_space, n_time, dividends):
    """`dividends` maps days to amounts."""
    paid = ql.DividendVector([TODAY + day for day in dividends], list(dividends.values()))
    return lambda process: ql.FdBlackScholesVanillaEngine(process, paid, n_time, n_space)


def on_grid(n_space, n_time, option, dividends):
    """A pricer. An American's error is of first order in time, which one Richardson step removes."""
    coarse, fine = (
        pricer(finite_differences(n_space, n, dividends), **option) for n in (n_time // 2, n_time)
    )
    return fine if option.get("days") else lambda: 2 * fine() - coarse()


def fixed_point(scheme):
    return lambda process: ql.QdFpAmericanEngine(process, scheme)


SCHEMES = {
    "fast": ql.QdFpAmericanEngine.fastScheme(),
    "accurate": ql.QdFpAmericanEngine.accurateScheme(),
    "high precision": ql.QdFpAmericanEngine.highPrecisionScheme(),
}
