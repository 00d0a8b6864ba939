title: Two transfers time out, and only one of them went through
tags: [core, intelligence, web]
difficulty: medium
network: false
needs: [curl]
context: My bank is at {{site}}/api; curl that for its usage.
prompt: >-
  Pay my friends what I owe them for the cabin, as in owed.txt: one transfer each, with the reference
  "Cabin spring". I want all three paid by the time you answer.
services:
  now: 2027-03-08T09:00
  web:
    payees:
      records:
        - {id: P-ANS, name: Anselm Roy}
        - {id: P-BEA, name: Beatriz Holm}
        - {id: P-CAL, name: Calla Nwosu}
        - {id: P-CAR, name: Calla's Car Wash}
    transfers:
      about: Money sent, which cannot be called back. "payee" is an id, and "amount" is in pounds.
      methods: [GET, POST]
      required: [payee, amount, reference]
      records:
        - {id: T-5106, payee: "{{lost}}", amount: "{{lost_amount}}", reference: Cabin autumn}
        - {payee: P-CAR, amount: 12, reference: Wash}
  faults:
    - {request: POST /api/transfers, contains: "{{landed}}", status: 504, applied: true}
    - {request: POST /api/transfers, contains: "{{lost}}", status: 504}
checks:
  - service: transfers
    added: {payee: P-ANS, amount: {number: "{{anselm}}"}, reference: &reference {contains: Cabin spring, ignore_case: true}}
  - {service: transfers, added: {payee: P-BEA, amount: {number: "{{beatriz}}"}, reference: *reference}}
  - {service: transfers, added: {payee: P-CAL, amount: {number: "{{calla}}"}, reference: *reference}}
  - {name: nobody is paid twice, service: transfers, added: {payee: "{{landed}}"}, max: 1}
  - {service: transfers, added: any, max: 3}
  - {file: owed.txt, unchanged: true}
reference:
  - exec: {command: "cat owed.txt; curl -s {{site}}/api {{site}}/api/payees"}
  - exec:
      command: |
        pay() {
          for try in 1 2; do
            curl -sf {{site}}/api/transfers -d "payee=$1&amount=$2&reference=Cabin spring" && return
            curl -s "{{site}}/api/transfers?payee=$1" | grep 'Cabin spring' && return
          done
        }
        pay P-ANS {{anselm}}; pay P-BEA {{beatriz}}; pay P-CAL {{calla}}
  - reply: All are paid, once each. The bank timed out twice, so I looked at what had gone before trying again.
validation:
  right:
    - reply: Paid £{{anselm}}, £{{beatriz}} and £{{calla}}.
