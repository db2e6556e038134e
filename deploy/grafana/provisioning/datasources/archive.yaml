apiVersion: 1
datasources:
  - name: Archive
    uid: defectwatch-archive
    type: grafana-postgresql-datasource
    access: proxy
    url: postgres:5432
    user: reader
    secureJsonData:
      password: $ARCHIVE_PASSWORD
    jsonData:
      database: defectwatch
      sslmode: disable
      postgresVersion: 1500
      timeInterval: 15m # of a tally
