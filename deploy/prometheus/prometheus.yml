global:
  scrape_interval: 10s # also `timeInterval` in Grafana's data source
  evaluation_interval: 10s

rule_files:
  - rules/*.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  # One job for each deployment, with a name that starts with "defectwatch". Scrape every worker
  # itself: behind a load balancer, their counters would be mixed up.
  - job_name: defectwatch
    authorization:
      credentials_file: /run/defectwatch/read-token # holds DEFECTWATCH_READ_TOKEN
    # For fixed addresses, use instead:
    #   static_configs: [{ targets: ["127.0.0.1:8047"] }]
    dns_sd_configs:
      - names: [defectwatch-workers]
        type: A
        port: 8047
        refresh_interval: 10s
