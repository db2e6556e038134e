-- A user for Grafana and other readers. Whoever can open a dashboard can send it any SQL.
\set password `cat /run/passwords/reader`
CREATE ROLE reader LOGIN PASSWORD :'password';
CREATE SCHEMA defectwatch;
GRANT USAGE ON SCHEMA defectwatch TO reader;
ALTER DEFAULT PRIVILEGES IN SCHEMA defectwatch GRANT SELECT ON TABLES TO reader;
ALTER ROLE reader SET search_path = defectwatch;
