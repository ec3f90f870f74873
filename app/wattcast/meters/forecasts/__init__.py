"""Read files of forecasts, wattcast's or anyone's, by the rules that meter files are read with."""
