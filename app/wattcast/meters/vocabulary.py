"""The words that exports use, as data. To teach the reader a language, add its words here.

Entries are in lower case without accents. Each matches whole words; `*` stands for any further
letters, `#` for a number, and `_` for a space or any punctuation.
"""

from wattcast.covariates import COVARIATES

WORDS = {
    # Columns that tell the time
    "time": """*time* date* datum* data dato dia fecha* giorno day dag tag jour *zeit* tijd* tid tidspunkt
        tidpunkt *aika horodat* hora* heure* ora czas cas ts dt period* interval* epoch unix* utc when pvm
        paiva* last_changed last_updated yyyymmdd*""",
    "start": """start* *start begin* *beginn from von ab van vanaf debut inicio inizio desde dal dalle fra
        fran alku* od pocz*""",
    "end": """end ends ending endtime enddate *ende until till to bis tot eind* fin fim fine hasta ate al alle
        til slut* loppu* koniec konec he""",
    "just ended": """past_# past_hour last_# last_hour previous_# previous_hour preceding since_last
        since_previous hour_ending letzte*_# letzte*_stunde afgelopen derniere*_#""",
    "bookkeeping": "revis* creat* modif* updat* publi* insert* reset export* download* billing",
    "utc": "utc gmt zulu",
    "local": "local* lokal* locale",
    "zone": "timezone time_zone tz zeitzone tijdzone fuseau zona_horaria",
    "year": "year yr jahr jaar annee ano anno ar vuosi rok",
    "month": "month monat maand mois mes mese manad maned kuukausi miesiac",
    "week": "week woche semaine semana settimana vecka uke viikko",
    "day": "day tag dag jour dia giorno paiva dzien",
    "hour": "hour* hr he stunde uur heure hora ora timme time tunti godz* hodina",
    "minute": "minute* minuto minuut minuutti",
    "period": "period* interval* slot sp hh",
    "quarter": "quarter* interval* qh viertelstunde kwartier quarto cuarto kvart* kwadrans",
    "duration": "duration length resol* dauer duur duree pas step weekday week dst season",
    "state log": "last_changed last_updated",
    # Columns that describe a row
    "meter": """meter meters *meterid mpan mprn nmi icp cups ean pod prm pdl cpe esiid esi serial* id contador
        compteur contatore zahler zahlernummer zahlpunkt* messlokation marktlokation malo metering_point
        meteringpoint* malepunkt* mittauspiste* kayttopaik* anlaggning* ppe site account customer household
        building device* *nummer""",
    "entity": "entity* statistic* sensor series device_id",
    "register": "register tariff* tarif* direction flow channel obis kanal richting phase",
    "status": """*status* quality qualit* kwaliteit calidad qualidade kvalit* laatu flag* valid* estado statut
        stato etat metodo estimated* jakosc""",
    "unit": "unit units uom *einheit eenheid unite unidad* unita enhet enhed yksikko* jednostka",
    # What a row's flag says
    "invalid": """invalid* not_valid missing error* bad fault* fail* rejected null no_data unavailable
        not_available ungultig fehl* gestort ongeldig ontbre* geen_gegevens manquant* mancante non_valid*
        no_valid* ogiltig* saknas ugyldig mangler puuttu* virhe* brak unknown unbekannt neznam* neplat*
        nedostup*""",
    "faultless": "no_error* no_fault* fehlerfrei",
    "valid": "valid is_valid validated ok gultig geldig",
    "yes": "true yes y 1 ja oui si on wahr waar vrai",
    "no": "false no n 0 nein nee non off falsch onwaar faux",
    "estimated": """e s estim* substitut* interpol* calculated provisional geschat* ersatz* stimat* arvio*
        beraknad beregnet""",
    # What a column of numbers holds
    "import": """import* *bezug* bezogen* afname* afgenomen offtake levering* geleverd delivered
        purchas* bought buy from_grid from_the_grid grid_consumption grid_use soutir* prelev* preliev*
        pobor* pobran* odber* odbir* kjop* kob* kopt osto* uttag aplus 1_8_# 1_29_# forward inflow fwd
        1_5_# 1_9_# prejet* prevzet* vetelez* *買電*""",
    "export": """export* *einspeis* inject* inyec* injec* injet* immess* immission* terug* return*
        received feed_in feed_out feedin to_grid to_the_grid sold sell surplus* vertid* exced* oddan*
        dod*vk* myynti inmat* aminus 2_8_# 2_29_# reverse generat* generac* produc* produk* produz*
        *erzeug* opwek* opgewekt tuotanto solar pv yield ertrag uberschuss outflow rev ret 2_5_# 2_9_#
        register_b# channel_b# suffix_b# rucklieferung* ruckspeis* refoul* vyrob* tootmine nodot*
        betaplal* *売電* *発電* *太陽光*""",
    "consumption": """consum* consom* *usage use used *verbrauch* *verbruik* forbruk* forbrug*
        *forbrukning *kulutus zuzycie spot*eb* fogyaszt* *load last netzlast lastgang carga ae mains
        tarbimine paterin* suvartoj* potrosnj* poraba *使用量* *需要*""",
    "net": "net netto saldo nett neto",
    "energy": """*energ* electr* elektr* elec strom stroom power leistung vermogen puissance poten* effekt
        teho demand* *value* valeur valor* *wert waarde* varde verdi* warto* hodnota volume* volum quantit*
        menge maara maengde mangd amount reading* state mean sum change""",
    "power": "power leistung vermogen puissance poten* effekt teho moc vykon demand currently",
    "tariff": """t# tarif* tarief* rate rate# register_# peak offpeak shoulder day night normal low high dag
        nacht dal piek normaal laag hoog tag ht nt *tarif hp hc hchp hchc pleine* creuse* jour nuit punta
        llano valle ponta cheia* vazio f# p# fascia* l# phase* fase* e# controlled* general* paiva yo 1_8_1
        1_8_2 1_8_3 anytime weekend* weekday* wochenende bas haut mains_a mains_b mains_c a_total b_total
        c_total delivered_# import_d# net_n#""",
    "phase": "l# phase* fase* mains_a mains_b mains_c a_total b_total c_total",
    "to use": "to_consumer* to_load* to_home to_house an_verbraucher zum_verbraucher naar_verbruik*",
    "from source": """from_grid from_pv from_solar from_batter* from_gen* aus_netz aus_pv aus_batterie
        aus_speicher uit_net uit_zon uit_batterij""",
    "counter": """counter cumul* kumul* accumul* acumul* *stand *standen index* meter_reading* register total*
        sum lifetime lectura leitura lettura lukema 1_8_# today""",
    "filler": "# a b c on off mid super heures hours",  # what else differs between the names of tariffs
    "total": "total* gesamt* totaal summe yhteensa",
    "side": """max* min minimum forecast* predict* prognos* previs* budget baseline previous last_year vorjahr
        batter* akku ev charger wallbox heat_pump heatpump warmepumpe warmtepomp self eigen* autoconsum*
        residual* restnetz* restbezug* duplicate loss* fund zbilans* po_bilansowaniu""",
    "not load": """cost* price* charge charges tax vat eur euro* usd gbp aud sek nok dkk chf pln cent* snt
        pence ore currency *kosten *preis* betrag prijs bedrag prix cout montant precio preco importe importo
        prezzo custo *pris kostnad hinta cena koszt per_kwh per_mwh percent volt* last_reset spannung spanning
        tension amp amps amper* stromstarke hz freq* factor pf cos *reactiv* reattiv* reaktiv* blind* induct*
        indut* capacit* var varh *kvar* va vah kva kvah apparent* gas gaz water wasser eau m3 therm therms ccf
        liter* litre* co2 carbon emission* humid* *feucht* wind* pressure soc rssi latitude longitude react
        biern* jalov* register_q# register_k#""",
    # What a table of forecasts holds
    "forecast": """*forecast* predict* pred yhat y_hat fcst fc expected estimate* *prognos* prognoz* previs*
        pronost* voorspel* verwacht* vorhersage* ennuste* fahrplan""",
    "outcome": """actual* observ* measured metered real realis* realiz* truth true y ist istwert* gemessen*
        gemeten werkelijk* reel* error* err ape mape mae residual deviation abweichung std stdev sigma""",
    "median": "median mediaan mediane",
    "mean": "mean average avg mittel* gemiddeld* moyenne",
    "lower": "lower low lo lb min minimum unter* onder* inf inferieur*",
    "upper": "upper high hi ub max maximum ober* boven* sup superieur*",
    "band": "band bound bounds limit interval ci pi quantile percentile percent grenze baseline",
    "level": "quantile percentile quantil kwantiel",
    "forecaster": "model* method vendor provider supplier source name",
    "issued": """issue* creat* publi* generated* made origin cutoff run init* ref reference vintage as_of asof
        submit* sent updat* erstell* stand ausgegeben aangemaakt uitgegeven emis*""",
    "last known": "cutoff",
    "lead": "lead* horizon* ahead vorlauf*",
    "days": "day days tage dagen jours",
    "other fuel": "gas gaz aardgas erdgas water wasser eau",
    "covariate": " ".join(each.words for each in COVARIATES.values()),
}

# Cells that stand for no reading at all.
NO_READING = frozenset(
    {"", "-", "--", "---", "–", "—", "?", "n/a", "#n/a", "na", "n.a.", "n/e", "nan", "null", "none", "nil"}
    | {"unknown", "unavailable", "undefined", "missing", "no data"}
)

# Signs that carry meaning in a label, and letters that have no accent to take off.
SIGNS = {
    **dict.fromkeys("€$£¢", " currency "),
    "%": " percent ",
    "°": " degree ",
    "ø": "o",
    "æ": "ae",
    "ł": "l",
}

# Units that are spelled out, as patterns, and their symbols.
UNIT_NAMES = {
    "kilo ?": "k",
    "mega ?": "m",
    "giga ?": "g",
    "watts? ?(?:hours?|stunden?|uur)": "wh",
    "watts?": "w",
    r"whs\b": "wh",
}

# Japan's grids count in 万kW. The sign is also given as it looks when Shift JIS is read as Western text.
TEN_THOUSAND = ("万", "–œ", "\x96\x9c")

# The start of each month's name.
MONTHS = (
    "jan ene gen",
    "feb fev fév",
    "mar mär mrz mrt maa",
    "apr avr abr",
    "may mai mei mag maj",
    "jun juin giu",
    "jul juil lug",
    "aug aou aoû ago",
    "sep set",
    "oct okt ott out",
    "nov",
    "dec dez déc dic des",
)

# Hours ahead of UTC. Abbreviations with more than one common meaning, such as IST, are left out.
ZONE_ABBREVIATIONS = {
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "wet": 0,
    "west": 1,
    "bst": 1,
    "cet": 1,
    "mez": 1,
    "cest": 2,
    "mesz": 2,
    "eet": 2,
    "eest": 3,
    "aest": 10,
    "aedt": 11,
    "nzst": 12,
    "nzdt": 13,
    "est": -5,
    "edt": -4,
    "cst": -6,
    "cdt": -5,
    "mst": -7,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
}
