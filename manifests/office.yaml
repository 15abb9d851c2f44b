# An office's jobs. None runs on a weekend, on a holiday or in a blackout, and those with a roll move to a workday.
version: 1
timezone: Asia/Seoul
runtime_dir: ../.runtime-office

calendar:
  holidays:
    - &founding { date: 2027-01-04, name: 창립기념일 }

calendars:
  plant:
    weekend: [sun]
    holidays:
      - *founding
      - { date: 2027-07-26..2027-07-30, name: 하계휴가 }

blackout_ranges:
  - { start: 2026-12-28, end: 2026-12-31, note: 연말 결산 }

jobs:
  - name: morningBriefing
    description: 아침 브리핑
    schedule: "0 9 * * mon-fri"
    path: /jobs/morningBriefing

  - name: approvalReminder
    description: 결재 대기 알림
    schedule: "0 11,16 * * *"
    path: /jobs/approvalReminder

  - name: timesheetReminder
    description: 근태 입력 알림
    schedule: "30 17 * * *"
    path: /jobs/timesheetReminder
    schedule_policy: { days: [월, 수, 금] }

  - name: weeklyReport
    description: 주간 보고서
    schedule: "0 16 * * fri"
    path: /jobs/weeklyReport
    method: POST
    body: { format: pdf }
    idempotent: true
    schedule_policy: { roll: preceding }

  - name: weekOpening
    description: 주간 업무 안내
    schedule: "0 10 * * mon"
    path: /jobs/weekOpening
    schedule_policy: { roll: following }

  - name: payrollDraft
    description: 급여 대장 초안
    schedule: "0 9 25 * *"
    path: /jobs/payrollDraft
    schedule_policy: { roll: preceding, offset: -2 }

  - name: payroll
    description: 급여 지급
    schedule: "0 9 25 * *"
    path: /jobs/payroll
    schedule_policy: { roll: preceding }

  - name: invoices
    description: 청구서 발행
    schedule: "0 9 1 * *"
    path: /jobs/invoices
    schedule_policy: { roll: following }

  - name: closeBooks
    description: 월 마감
    schedule: "0 9 1 * *"
    path: /jobs/closeBooks
    schedule_policy: { roll: following, offset: 2 }

  - name: stocktake
    description: 월말 재고 조사
    schedule: "0 0 18 L * ?"
    path: /jobs/stocktake
    schedule_policy: { roll: preceding }

  - name: shiftPlan
    description: 공장 근무표
    schedule: "0 6 * * *"
    path: /jobs/shiftPlan
    schedule_policy: { calendar: plant }
