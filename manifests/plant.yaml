# An industrial platform in eight lanes, so that a slow job holds up only its neighbours.
version: 1
timezone: Asia/Seoul
runtime_dir: ../.runtime-plant

defaults:
  method: POST
  schedule_policy: { mode: always }

jobs:
  - { name: opc-polling, lane: opc, schedule: 5s, path: /jobs/opc-polling }

  - { name: asset-status-sync, lane: asset, schedule: 1m, path: /jobs/asset-status-sync }
  - { name: asset-health-check, lane: asset, schedule: 5m, path: /jobs/asset-health-check }
  - { name: asset-metric-collect, lane: asset, schedule: 1m, path: /jobs/asset-metric-collect }
  - { name: asset-alarm-evaluate, lane: asset, schedule: 10s, path: /jobs/asset-alarm-evaluate }
  - { name: asset-cache-refresh, lane: asset, schedule: 10m, path: /jobs/asset-cache-refresh }

  - { name: tag-sync, lane: tag, schedule: 5m, path: /jobs/tag-sync }
  - { name: tag-status-update, lane: tag, schedule: 1m, path: /jobs/tag-status-update }
  - { name: point-timeout-check, lane: tag, schedule: 30s, path: /jobs/point-timeout-check }
  - { name: point-map-recovery, lane: tag, schedule: 5m, path: /jobs/point-map-recovery }
  - { name: point-count-flush, lane: tag, schedule: 1m, path: /jobs/point-count-flush }

  - { name: site-stats-collect, lane: site, schedule: 1m, path: /jobs/site-stats-collect }
  - { name: site-arch-sync, lane: site, schedule: 10m, path: /jobs/site-arch-sync }

  - { name: system-health, lane: system, schedule: 30s, path: /jobs/system-health }
  - { name: system-metric-collect, lane: system, schedule: 10s, path: /jobs/system-metric-collect }
  - { name: system-gc-monitor, lane: system, schedule: 1m, path: /jobs/system-gc-monitor }
  - { name: system-disk-monitor, lane: system, schedule: 5m, path: /jobs/system-disk-monitor }
  - { name: system-thread-monitor, lane: system, schedule: 1m, path: /jobs/system-thread-monitor }
  - { name: system-connection-check, lane: system, schedule: 1m, path: /jobs/system-connection-check }
  - { name: system-log-cleanup, lane: system, schedule: 1d, path: /jobs/system-log-cleanup }
  - { name: system-temp-cleanup, lane: system, schedule: 6h, path: /jobs/system-temp-cleanup }
  - { name: system-backup-check, lane: system, schedule: 12h, path: /jobs/system-backup-check }

  - { name: report-flush, lane: report, schedule: 1m, path: /jobs/report-flush }

  - { name: edge-heartbeat, lane: edge, schedule: 30s, path: /jobs/edge-heartbeat }

  - { name: plugin-oee-calc, lane: plugin, schedule: 1m, path: /jobs/plugin-oee-calc }
  - { name: plugin-ram-calc, lane: plugin, schedule: 5m, path: /jobs/plugin-ram-calc }
  - { name: plugin-ems-collect, lane: plugin, schedule: 1m, path: /jobs/plugin-ems-collect }
