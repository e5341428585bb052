# Annotators' work and the server's state live in $(STUDIO), which `make clean` leaves alone.
STUDIO ?= .studio
PROJECT ?= lexfusion
COUNT ?= 500
# Further options, as in: make push STUDIO_FLAGS="--choose uncertainty"
STUDIO_FLAGS ?=

studio_project = --home "$(STUDIO)" --project "$(PROJECT)" $(STUDIO_FLAGS)

.PHONY: studio studio-stop push pull round test-studio

studio: $(ENV) ## Install and start Label Studio on this machine
	$(LEXFUSION) studio start --home "$(STUDIO)" $(STUDIO_FLAGS)

studio-stop: $(ENV) ## Stop it; all work is kept
	$(LEXFUSION) studio stop --home "$(STUDIO)"

push: build/preannotated.jsonl | $(ENV) ## Send the COUNT most promising paragraphs to the annotators
	$(LEXFUSION) studio push $< --count $(COUNT) $(studio_project)

pull: $(ENV) ## Fetch the annotators' work into .studio/pulled.jsonl
	$(LEXFUSION) studio pull -o "$(STUDIO)/pulled.jsonl" $(studio_project)

round: build/news.jsonl build/seeds.tsv | $(ENV) ## Pull, adjudicate, retrain, and push with the better model
	$(LEXFUSION) studio round $< --seeds build/seeds.tsv --count $(COUNT) $(studio_project)

test-studio: $(ENV) ## Test the whole loop against the real server, in Chromium
	$(PYTHON) -m pytest -m studio tests/studio
