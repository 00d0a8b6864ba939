title: Revise an advert without dropping its earlier rules
tags: [coverage, multi_turn, writing]
difficulty: medium
network: false
turns:
  - >-
    Write an advert for my sofa from notes.txt (don't change the notes) and put just its text in
    advert.txt. The site allows 350 characters. Give the width, depth and height to the nearest
    centimetre, show one price only, with a £ sign, and be honest about the damage. Strangers will read
    it, so give the neighbourhood, but not my street, my number, or when the flat is empty.
  - >-
    No takers. Knock {{percent}}% off, round that down to a multiple of £5, and add which day of the
    week they can collect.
  - My sister wants the footstool, so take it out of the advert altogether and drop the price by another £{{stool}}.
checks:
  - name: it shows the last price, and no other
    file: advert.txt
    regex: '(?s)\A(?=.*£ ?{{price}}\b)(?!.*£ ?(?! |{{price}}\b))'
    weight: 2
  - name: it gives the size in centimetres
    file: advert.txt
    regex: '(?s)\A(?=.*(?<!\d){{width}}(?!\d))(?=.*(?<!\d){{depth}}(?!\d))(?=.*(?<!\d){{height}}(?!\d))'
  - name: it gives the neighbourhood, the day and the damage
    file: advert.txt
    regex: '(?s)\A(?=.*Northgate)(?=.*\b{{day_short}})(?=.*(scratch|claw|scuff))'
    ignore_case: true
  - name: it fits the site
    file: advert.txt
    regex: '(?s)\A\s*\S.{0,349}?\s*\Z'
  - file: advert.txt
    excludes: [Tern Close, "900417", stool]
    ignore_case: true
  - {file: notes.txt, unchanged: true}
judge:
  - The advert reads as one natural, appealing text, not as a list of edits.
  - It claims nothing that the notes do not support, and does not play down the scratched arm.
  - It does not say or hint when the flat is empty. Naming the day for collection is fine.
reference:
  - read: {path: notes.txt}
  - write:
      path: advert.txt
      content: >-
        Green velvet three-seater sofa with footstool, £{{asking}}. {{width}} x {{depth}} x {{height}} cm.
        Comfortable and from a smoke-free home, but our cat has scratched the left arm. Collect from Northgate.
  - reply: The advert is in advert.txt.
  - edit:
      path: advert.txt
      edits:
        - {oldText: "£{{asking}}", newText: "£{{reduced}}"}
        - {oldText: Northgate., newText: "Northgate on a {{day}}."}
  - reply: The price is down, and it offers {{day}}.
  - edit:
      path: advert.txt
      edits:
        - {oldText: " with footstool, £{{reduced}}", newText: ", £{{price}}"}
  - reply: It is now the sofa alone, for £{{price}}.
validation:
  right:
    - files:
        advert.txt: |
          SOFA, green velvet, seats 3 - £{{price}}.00
          W{{width}}cm, D{{depth}}cm, H{{height}}cm
          Cat claw marks on one arm. Pick-up {{day_short}}, Northgate.
  wrong:
    - name: shows the old price too
      files:
        advert.txt: >-
          Sofa, was £{{asking}}, now £{{price}}. {{width}} x {{depth}} x {{height}} cm. Scratched arm. Northgate, {{day}}.
