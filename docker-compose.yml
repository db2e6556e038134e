# defectwatch on Kafka and Redis, watching a simulated plant: `docker compose up`. Then open the
# board at http://127.0.0.1:8047, or Grafana at http://127.0.0.1:3000. The board asks for a token,
# which is made on the first start: `docker compose exec defectwatch cat token`. Or set
# DEFECTWATCH_TOKEN. One that can only read is in shared/read-token. See docs/monitoring.md.

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    # Once one property comes from the environment, the image ignores its default file.
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: /opt/kafka/bin/kafka-topics.sh --bootstrap-server localhost:19092 --list
      interval: 10s
      timeout: 20s
      retries: 12

  redis:
    image: redis:7.4
    restart: unless-stopped
    command: ["redis-server", "--appendonly", "yes", "--maxmemory-policy", "noeviction"]
    volumes: ["redis:/data"]
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 5s
      retries: 12

  # The archive. Its passwords are made on the first start, by the service below.
  postgres:
    image: postgres:17.6
    restart: unless-stopped
    depends_on:
      passwords: { condition: service_completed_successfully }
    volumes:
      - postgres:/var/lib/postgresql/data
      - passwords:/run/passwords:ro
      - ./deploy/postgres:/docker-entrypoint-initdb.d:ro
    environment:
      POSTGRES_USER: defectwatch
      POSTGRES_PASSWORD_FILE: /run/passwords/writer

  # Only `reader` can be read by Grafana's user.
  passwords:
    build: .
    volumes: ["passwords:/data"]
    entrypoint:
      - sh
      - -ec
      - |
        umask 077
        for name in writer reader; do
          [ -s $$name ] || python -c 'import secrets; print(secrets.token_hex())' >$$name
        done
        chmod 644 reader
        echo "*:*:*:defectwatch:$$(cat writer)" >pgpass

  # Writes the token and the simulated plant's settings, unless they are there already.
  setup:
    build: .
    volumes: ["defectwatch:/data"]
    entrypoint:
      - sh
      - -ec
      - |
        umask 077
        [ -s token ] || python -c 'import secrets; print(secrets.token_urlsafe())' >token
        [ -s plant.toml ] || defectwatch simulate --settings >plant.toml

  # Writes the token that only reads. It has a volume of its own, which Prometheus may see.
  read-token:
    build: .
    volumes: ["read-token:/data"]
    entrypoint:
      - sh
      - -ec
      - |
        umask 022
        [ -s read-token ] || python -c 'import secrets; print(secrets.token_urlsafe())' >read-token

  # `docker compose up --scale worker=3` runs more of these.
  worker: &worker
    build: .
    restart: unless-stopped
    depends_on:
      kafka: { condition: service_healthy }
      redis: { condition: service_healthy }
      setup: { condition: service_completed_successfully }
      read-token: { condition: service_completed_successfully }
      postgres: { condition: service_started }
    networks:
      default: { aliases: [defectwatch-workers] } # Prometheus finds every worker under this name
    volumes: ["defectwatch:/data", "read-token:/data/shared:ro", "passwords:/run/passwords:ro"]
    environment:
      DEFECTWATCH_KAFKA: kafka:19092
      DEFECTWATCH_REDIS: redis://redis:6379
      DEFECTWATCH_ARCHIVE: postgresql://defectwatch@postgres/defectwatch
      PGPASSFILE: /run/passwords/pgpass
      DEFECTWATCH_TOKEN: ${DEFECTWATCH_TOKEN:-}
    entrypoint:
      - sh
      - -ec
      - |
        export DEFECTWATCH_TOKEN="$${DEFECTWATCH_TOKEN:-$$(cat token)}"
        export DEFECTWATCH_READ_TOKEN="$$(cat shared/read-token)"
        exec defectwatch serve --host 0.0.0.0 --config plant.toml
    healthcheck:
      test: python -c "import urllib.request as u; u.urlopen('http://127.0.0.1:8047/readyz')"
      interval: 5s
      timeout: 5s
      start_period: 120s

  # One more worker, apart from the rest because only one container can have the host's port.
  defectwatch:
    <<: *worker
    ports: ["127.0.0.1:8047:8047"]

  simulator:
    build: .
    restart: unless-stopped
    init: true # as process 1, Python would ignore the signal to stop
    depends_on:
      defectwatch: { condition: service_healthy }
    command: ["simulate", "--live", "--kafka", "kafka:19092"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    depends_on:
      read-token: { condition: service_completed_successfully }
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - read-token:/run/defectwatch:ro
      - prometheus:/prometheus
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.external-url=http://127.0.0.1:9090

  alertmanager:
    image: prom/alertmanager:v0.28.1
    restart: unless-stopped
    ports: ["127.0.0.1:9093:9093"]
    volumes: ["./deploy/alertmanager:/etc/alertmanager:ro", "alertmanager:/alertmanager"]
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
      - --web.external-url=http://127.0.0.1:9093

  # Anyone on this machine may look. To edit, sign in as admin with the password from
  # `docker compose exec grafana cat /var/lib/grafana/admin-password`.
  grafana:
    image: grafana/grafana:12.3.1
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    depends_on:
      passwords: { condition: service_completed_successfully }
    volumes:
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
      - passwords:/run/passwords:ro
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/plant.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    # Left to itself, Grafana makes the account admin with the password admin.
    entrypoint:
      - sh
      - -ec
      - |
        file="$$GF_PATHS_DATA/admin-password"
        [ -s "$$file" ] || (umask 077; head -c 24 /dev/urandom | base64 >"$$file")
        GF_SECURITY_ADMIN_PASSWORD="$$(cat "$$file")"
        [ -n "$$GF_SECURITY_ADMIN_PASSWORD" ]
        export GF_SECURITY_ADMIN_PASSWORD
        export ARCHIVE_PASSWORD="$$(cat /run/passwords/reader)"
        exec "$$0"
    command: [/run.sh]

volumes:
  kafka:
  redis:
  postgres:
  passwords:
  defectwatch:
  read-token:
  prometheus:
  alertmanager:
  grafana:
