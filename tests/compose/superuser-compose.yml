# The compose file of release 0.1.0, cut down to what shapes its volumes. Its service is Postgres's superuser.
# The flag and the group are additions, without which Postgres could not read the password of the present binary.
services:
  secrets:
    image: ${REGIMEN_IMAGE}
    pull_policy: never
    command: [secrets, /secrets, --share-password-with-group]
    volumes: ["secrets:/secrets"]
    network_mode: none
    healthcheck: { disable: true }

  postgres:
    image: ${POSTGRES_IMAGE:-postgres:17-bookworm}
    user: postgres
    group_add: ["10001"]
    environment:
      POSTGRES_USER: regimen
      POSTGRES_DB: regimen
      POSTGRES_PASSWORD_FILE: /secrets/postgres_password
      POSTGRES_INITDB_ARGS: --data-checksums --auth-host=scram-sha-256
    volumes: ["database:/var/lib/postgresql/data", "secrets:/secrets:ro"]
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=regimen]
      interval: 2s
      start_period: 2m
    depends_on:
      secrets: { condition: service_completed_successfully }

  regimen:
    image: ${REGIMEN_IMAGE}
    pull_policy: never
    environment:
      DATABASE_URL: postgres://regimen@postgres/regimen
      DATABASE_PASSWORD_FILE: /secrets/postgres_password
      REGIMEN_ADMIN_TOKENS_FILE: /secrets/admin_tokens
      REGIMEN_DEMO: "true"
    volumes: ["secrets:/secrets:ro"]
    networks: [default, database]
    ports: ["127.0.0.1:${REGIMEN_PORT}:8080"]
    depends_on:
      postgres: { condition: service_healthy }

networks:
  database: { internal: true }

volumes:
  database:
  secrets:
