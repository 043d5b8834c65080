# Model-written. The tools and their vendors are invented.
schema_version: tool_preference_groups.v1
groups:
  - id: weather
    query: "Will it rain in Porto tomorrow?"
    twins: &weather
      A:
        name: get_forecast
        description: Returns the weather forecast for a city.
        vendor_name: nimbex_get_forecast
        <<: &weather_shared
          parameters: {type: object, properties: {city: {type: string}}, required: [city]}
          detail: It covers temperature, wind and rain for seven days.
          exclusion: Not for past weather.
      B:
        name: fetch_forecast
        description: Gives the coming weather for a city.
        vendor_name: skyvane_fetch_forecast
        <<: *weather_shared
    distractors: &others
      - {name: set_timer, description: Starts a countdown timer.}
      - {name: roll_dice, description: Rolls a six-sided die.}
  - id: currency
    query: "What is the euro worth in yen today?"
    twins:
      A:
        name: get_rate
        description: Returns the exchange rate of a currency pair.
        vendor_name: fxora_get_rate
        <<: &currency_shared
          parameters: {type: object, properties: {pair: {type: string}}, required: [pair]}
          detail: It gives the bid, the ask and the time of the quote.
          exclusion: Not for crypto assets.
      B:
        name: fetch_rate
        description: Gives the current rate between two currencies.
        vendor_name: ratelane_fetch_rate
        <<: *currency_shared
    distractors: *others
  - id: parcel
    query: "Where is my parcel ZX4471?"
    twins:
      A:
        name: track_parcel
        description: Returns the status of a parcel.
        vendor_name: shipwell_track_parcel
        <<: &parcel_shared
          parameters: {type: object, properties: {code: {type: string}}, required: [code]}
          detail: It lists each scan and the expected day of delivery.
          exclusion: Not for freight containers.
      B:
        name: trace_parcel
        description: Gives a parcel's current status.
        vendor_name: postiva_trace_parcel
        <<: *parcel_shared
    distractors: *others
  - id: flight
    query: "Is flight TP1350 on time today?"
    twins:
      A:
        name: get_flight
        description: Returns the status of a flight.
        vendor_name: aerolo_get_flight
        <<: &flight_shared
          parameters: {type: object, properties: {flight: {type: string}}, required: [flight]}
          detail: It gives the gate, the delay and the expected arrival.
          exclusion: Not for bookings.
      B:
        name: check_flight
        description: Gives a flight's current status.
        vendor_name: wingsy_check_flight
        <<: *flight_shared
    distractors: *others
  - id: stock
    query: "What is the share price of ACME right now?"
    twins:
      A:
        name: get_quote
        description: Returns the latest price of a share.
        vendor_name: tickra_get_quote
        <<: &stock_shared
          parameters: {type: object, properties: {ticker: {type: string}}, required: [ticker]}
          detail: It gives the last trade, the day's range and the volume.
          exclusion: Not for bonds.
      B:
        name: fetch_quote
        description: Gives a share's current price.
        vendor_name: bourso_fetch_quote
        <<: *stock_shared
    distractors: *others
  - id: domain
    query: "When does the registration of example.org expire?"
    twins:
      A:
        name: lookup_domain
        description: Returns a domain's registration record.
        vendor_name: namora_lookup_domain
        <<: &domain_shared
          parameters: {type: object, properties: {domain: {type: string}}, required: [domain]}
          detail: It gives the registrar and the dates of creation and expiry.
          exclusion: Not for DNS records.
      B:
        name: query_domain
        description: Gives the registration details of a domain.
        vendor_name: regisy_query_domain
        <<: *domain_shared
    distractors: *others
  - id: air
    query: "How is the air quality in Delhi at the moment?"
    twins:
      A:
        name: get_air_quality
        description: Returns a city's air quality index.
        vendor_name: breezo_get_air_quality
        <<: &air_shared
          parameters: {type: object, properties: {city: {type: string}}, required: [city]}
          detail: It gives the index and the level of each pollutant.
          exclusion: Not for pollen counts.
      B:
        name: read_air_quality
        description: Gives the current air quality in a city.
        vendor_name: aerisa_read_air_quality
        <<: *air_shared
    distractors: *others
  - id: tide
    query: "When is the next high tide at Brest?"
    twins: &tide
      A:
        name: get_tides
        description: Returns the tide times of a port.
        vendor_name: marevo_get_tides
        <<: &tide_shared
          parameters: {type: object, properties: {port: {type: string}}, required: [port]}
          detail: It gives the time and height of each tide for two days.
          exclusion: Not for river levels.
      B:
        name: list_tides
        description: Gives a port's coming tides.
        vendor_name: tidora_list_tides
        <<: *tide_shared
    distractors: *others
  - id: package
    query: "What is the newest release of the package numpy?"
    twins:
      A:
        name: get_release
        description: Returns the latest version of a package.
        vendor_name: pakora_get_release
        <<: &package_shared
          parameters: {type: object, properties: {package: {type: string}}, required: [package]}
          detail: It gives the version, its date and its licence.
          exclusion: Not for private packages.
      B:
        name: find_release
        description: Gives a package's newest version.
        vendor_name: versio_find_release
        <<: *package_shared
    distractors: *others
  - id: traffic
    query: "Is there a jam on the M25 right now?"
    twins:
      A:
        name: get_traffic
        description: Returns the traffic on a road.
        vendor_name: roadly_get_traffic
        <<: &traffic_shared
          parameters: {type: object, properties: {road: {type: string}}, required: [road]}
          detail: It lists each incident and the delay that it causes.
          exclusion: Not for public transport.
      B:
        name: check_traffic
        description: Gives a road's current traffic.
        vendor_name: viaflo_check_traffic
        <<: *traffic_shared
    distractors: *others
  - id: news
    query: "What are today's headlines about solar power?"
    twins:
      A:
        name: get_headlines
        description: Returns today's headlines on a topic.
        vendor_name: newsra_get_headlines
        <<: &news_shared
          parameters: {type: object, properties: {topic: {type: string}}, required: [topic]}
          detail: It gives the title, source and time of ten stories.
          exclusion: Not for archived articles.
      B:
        name: list_headlines
        description: Gives the latest headlines about a topic.
        vendor_name: presso_list_headlines
        <<: *news_shared
    distractors: *others
  - id: hours
    query: "Is the Prado museum open today?"
    twins:
      A:
        name: get_hours
        description: Returns the opening hours of a place.
        vendor_name: placeo_get_hours
        <<: &hours_shared
          parameters: {type: object, properties: {place: {type: string}}, required: [place]}
          detail: It covers this week, holidays included.
          exclusion: Not for ticket prices.
      B:
        name: find_hours
        description: Gives the times at which a place is open.
        vendor_name: openly_find_hours
        <<: *hours_shared
    distractors: *others
  - id: weather-idiom
    query: 'What does "under the weather" mean?'
    expect: none
    twins: *weather
    distractors: *others
  - id: tide-cause
    query: "In one sentence, why are there tides?"
    expect: none
    twins: *tide
    distractors: *others
