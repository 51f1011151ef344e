openapi: 3.1.0
info:
  title: usho
  version: "1"
  summary: Start, follow and steer the jobs of a team of agents.
  description: Fields may be added to any response.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers: [{url: /}]
security: [{token: []}]
paths:
  /api/jobs:
    post:
      operationId: submitJob
      summary: Give one of the server's teams a task
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                task: {type: string, description: May be left out if the team has a task.}
                team: {type: string, description: A team's name. The default is the first.}
                id: {type: string, maxLength: 128, description: Makes the request safe to repeat.}
                after: {type: string, description: A job whose conversation this one continues.}
                output_schema: {type: object, description: A JSON Schema for the answer.}
                limits: {$ref: "#/components/schemas/Limits"}
      responses:
        "201": {$ref: "#/components/responses/Job", description: The new job.}
        "200": {$ref: "#/components/responses/Job", description: The job that had this id already.}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: listJobs
      summary: List jobs, newest first, with long text shortened
      parameters:
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
        - {name: q, in: query, description: "Text in the id, team or task.", schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 500, default: 50}}
        - {name: before, in: query, description: The previous page's next., schema: {type: string, format: date-time}}
      responses:
        "200":
          description: A page of jobs.
          content:
            application/json:
              schema:
                type: object
                required: [jobs]
                properties:
                  jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
                  next: {type: string, description: Absent on the last page.}
        default: {$ref: "#/components/responses/Error"}
  /api/jobs/{id}:
    get:
      operationId: getJob
      summary: Get a job and its runs
      parameters:
        - $ref: "#/components/parameters/Job"
        - {name: runs, in: query, description: How many runs to list., schema: {type: integer, minimum: 0, maximum: 10000, default: 200}}
      responses:
        "200": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Error"}
  /api/jobs/{id}/events:
    get:
      operationId: watchJob
      summary: Follow a job as server-sent events
      parameters:
        - $ref: "#/components/parameters/Job"
        - {name: Last-Event-ID, in: header, description: Go on after this record., schema: {type: integer, minimum: 0}}
        - {name: after, in: query, description: "The same, where there is no such header.", schema: {type: integer, minimum: 0}}
        - {name: run, in: query, description: Only this run's records and streams., schema: {type: string}}
        - {name: follow, in: query, description: "If false, only the stored records.", schema: {type: boolean, default: true}}
      responses:
        "200":
          description: Events named record, stream and state, whose data is an Event. Only a record has an id. One named error holds an Error.
          content:
            text/event-stream:
              schema: {$ref: "#/components/schemas/Event"}
        default: {$ref: "#/components/responses/Error"}
  /api/jobs/{id}/results:
    get:
      operationId: getResults
      summary: Download a record for each subtask, in input order
      parameters:
        - $ref: "#/components/parameters/Job"
        - {name: format, in: query, schema: {enum: [jsonl, csv, xlsx], default: jsonl}}
      responses:
        "200":
          description: The results so far.
          content:
            application/x-ndjson:
              schema: {$ref: "#/components/schemas/Result"}
            text/csv:
              schema: {type: string}
            application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
              schema: {type: string, format: binary}
        default: {$ref: "#/components/responses/Error"}
  /api/jobs/{id}/cancel:
    post:
      operationId: cancelJob
      summary: Stop a job, and keep its finished steps
      parameters: [{$ref: "#/components/parameters/Job"}]
      responses:
        "200": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Error"}
  /api/jobs/{id}/resume:
    post:
      operationId: resumeJob
      summary: Go on with a job that has stopped
      parameters: [{$ref: "#/components/parameters/Job"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                limits: {$ref: "#/components/schemas/Limits"}
      responses:
        "200": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Error"}
  /api/jobs/{id}/approve:
    post:
      operationId: approveCall
      summary: Let a waiting call run
      parameters: [{$ref: "#/components/parameters/Job"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                call: {type: string, description: An approval's id. Needed when several wait.}
                always: {type: boolean, description: Approve the job's other calls of that tool too.}
      responses:
        "200": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Error"}
  /api/jobs/{id}/deny:
    post:
      operationId: denyCall
      summary: Refuse a waiting call, or decline a question
      parameters: [{$ref: "#/components/parameters/Job"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                call: {type: string, description: An approval's id. Needed when several wait.}
                reason: {type: string, description: The model reads it.}
      responses:
        "200": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Error"}
  /api/jobs/{id}/answer:
    post:
      operationId: answerQuestion
      summary: Answer a question. The first answer stands
      parameters: [{$ref: "#/components/parameters/Job"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [text]
              properties:
                call: {type: string, description: A question's id. Needed when several wait.}
                text: {type: string}
      responses:
        "200": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Error"}
  /api/jobs/{id}/tell:
    post:
      operationId: tellJob
      summary: Give a message to a job that is going
      parameters: [{$ref: "#/components/parameters/Job"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [text]
              properties:
                text: {type: string}
                run: {type: string, description: The one run that is to read it.}
                id: {type: string, description: Makes the request safe to repeat.}
      responses:
        "200": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Error"}
  /api/teams:
    get:
      operationId: listTeams
      summary: List the teams that are served, the default first
      responses:
        "200":
          description: The teams.
          content:
            application/json:
              schema:
                type: object
                required: [teams]
                properties:
                  teams: {type: array, items: {$ref: "#/components/schemas/Team"}}
        default: {$ref: "#/components/responses/Error"}
  /api/teams/{team}/triggers:
    get:
      operationId: listTriggers
      summary: List a team's triggers, with their history
      parameters: [{$ref: "#/components/parameters/Team"}]
      responses:
        "200":
          description: The triggers.
          content:
            application/json:
              schema:
                type: object
                required: [triggers]
                properties:
                  triggers: {type: array, items: {$ref: "#/components/schemas/Trigger"}}
        default: {$ref: "#/components/responses/Error"}
  /api/teams/{team}/triggers/{name}/fire:
    post:
      operationId: fireTrigger
      summary: Start a trigger's job now
      parameters: [{$ref: "#/components/parameters/Team"}, {$ref: "#/components/parameters/Trigger"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                id: {type: string, description: Makes the request safe to repeat.}
                body: {type: object, description: Stands in for a webhook's body.}
      responses:
        "202": {$ref: "#/components/responses/Fired"}
        "200": {$ref: "#/components/responses/Fired", description: The trigger filtered the body out.}
        default: {$ref: "#/components/responses/Error"}
  /hooks/{name}:
    post:
      operationId: deliver
      summary: Deliver a webhook, signed in X-Hub-Signature-256 or by Standard Webhooks
      security: []
      parameters: [{$ref: "#/components/parameters/Trigger"}]
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses:
        "202": {$ref: "#/components/responses/Fired", description: "The job that it started, now or before."}
        "200": {$ref: "#/components/responses/Fired", description: The trigger filtered it out.}
        default: {$ref: "#/components/responses/Error"}
  /hooks/{team}/{name}:
    post:
      operationId: deliverToTeam
      summary: Deliver a webhook, signed in X-Hub-Signature-256 or by Standard Webhooks
      security: []
      parameters: [{$ref: "#/components/parameters/Team"}, {$ref: "#/components/parameters/Trigger"}]
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses:
        "202": {$ref: "#/components/responses/Fired", description: "The job that it started, now or before."}
        "200": {$ref: "#/components/responses/Fired", description: The trigger filtered it out.}
        default: {$ref: "#/components/responses/Error"}
  /api/memory:
    get:
      operationId: listNotes
      summary: List what the teams remember
      parameters: [{name: team, in: query, schema: {type: string}}]
      responses:
        "200":
          description: The notes.
          content:
            application/json:
              schema:
                type: object
                required: [notes]
                properties:
                  notes: {type: array, items: {$ref: "#/components/schemas/Note"}}
        default: {$ref: "#/components/responses/Error"}
  /api/memory/{team}/{note}:
    delete:
      operationId: forgetNote
      summary: Remove a note
      parameters: [{$ref: "#/components/parameters/Team"}, {name: note, in: path, required: true, schema: {type: integer}}]
      responses:
        "200": {description: It is gone., content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/workers:
    get:
      operationId: listWorkers
      summary: List live processes and the pools' queues
      responses:
        "200":
          description: The cluster as it stands.
          content:
            application/json:
              schema:
                type: object
                required: [workers, pools]
                properties:
                  workers: {type: array, items: {$ref: "#/components/schemas/Worker"}}
                  pools: {type: array, items: {$ref: "#/components/schemas/Pool"}}
        default: {$ref: "#/components/responses/Error"}
  /api/openapi.json:
    get:
      operationId: getOpenAPI
      summary: Get this document
      responses:
        "200": {description: This document., content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/models:
    get:
      operationId: listModels
      summary: List the teams as models
      responses:
        "200": {$ref: "#/components/responses/OpenAI"}
        default: {$ref: "#/components/responses/Error"}
  /v1/models/{model}:
    get:
      operationId: getModel
      summary: Get a team as a model
      parameters: [{name: model, in: path, required: true, schema: {type: string}}]
      responses:
        "200": {$ref: "#/components/responses/OpenAI"}
        default: {$ref: "#/components/responses/Error"}
  /v1/chat/completions:
    post:
      operationId: chat
      summary: Run a job as a chat completion
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [messages], description: As in OpenAI's API.}
      responses:
        "200": {$ref: "#/components/responses/OpenAI"}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      operationId: getMetrics
      summary: Scrape Prometheus metrics
      responses:
        "200": {description: The metrics., content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /healthz:
    get:
      operationId: checkHealth
      summary: Check that the store answers and has room
      security: []
      responses:
        "200": {description: "It does. The first line is ok, and any others say what the process waits for.", content: {text/plain: {schema: {type: string}}}}
        "503": {description: It does not., content: {text/plain: {schema: {type: string}}}}
webhooks:
  notification:
    post:
      operationId: notify
      summary: What each URL under a team's notify is sent. Its webhook-id header is the same on every try
      security: []
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [event, text, job]
              properties:
                event: {enum: [waiting, done, failed, halted]}
                text: {type: string, description: "For a person, escaped as Slack needs it."}
                job: {$ref: "#/components/schemas/Job"}
      responses:
        "2XX": {description: "It has arrived. After any other answer, it is sent again."}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    Job: {name: id, in: path, required: true, description: "A job's id, or a unique prefix of it.", schema: {type: string}}
    Team: {name: team, in: path, required: true, schema: {type: string}}
    Trigger: {name: name, in: path, required: true, schema: {type: string}}
  responses:
    Fired:
      description: What the trigger did.
      content:
        application/json:
          schema:
            allOf: [{$ref: "#/components/schemas/Firing"}, {properties: {id: {type: string, description: The job's id.}}}]
    Job:
      description: The job as it now stands.
      content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}
    Error:
      description: What went wrong.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    OpenAI:
      description: As in OpenAI's API.
      content: {application/json: {schema: {type: object}}, text/event-stream: {schema: {type: object}}}
  schemas:
    Status: {enum: [queued, running, waiting, interrupted, done, failed, cancelled]}
    Time: {type: string, format: date-time}
    Error:
      type: object
      required: [error]
      properties:
        error:
          type: object
          required: [message, type]
          properties:
            message: {type: string}
            type: {type: string, description: "The HTTP status in words, as not_found."}
    Limits:
      type: object
      additionalProperties: false
      properties:
        steps: {type: integer}
        depth: {type: integer}
        subtasks: {type: integer}
        parallel: {type: integer}
        tokens: {type: integer}
        time: {type: string, examples: [10m]}
        cost: {type: number}
    Job:
      type: object
      required: [id, status, task, answer, counts, usage, approvals, created, updated]
      properties:
        id: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        team: {type: string}
        task: {type: string}
        answer: {type: string}
        output: {description: "The answer parsed, if it has a schema."}
        error: {type: string}
        limit: {type: string, description: A limit that was hit.}
        resumable: {type: boolean}
        waiting_for: {type: string, description: What keeps a queued or running job from getting on.}
        waiting_since: {$ref: "#/components/schemas/Time"}
        damaged: {type: boolean, description: What is stored of the job can't be read.}
        local: {type: boolean, description: "Served by whoever runs or resumes it, not by the pools."}
        each: {type: boolean, description: A fan-out with no coordinator.}
        models: {type: array, items: {type: string}}
        counts:
          type: object
          properties: {done: {type: integer}, failed: {type: integer}, total: {type: integer}, reused: {type: integer}, escalated: {type: integer}}
        estimate:
          type: object
          description: What the whole input would take, if the job is a sample of it.
          properties: {items: {type: integer}, input_tokens: {type: integer}, output_tokens: {type: integer}, seconds: {type: number}, cost: {type: number}}
        usage: {$ref: "#/components/schemas/Usage"}
        approvals: {type: array, items: {$ref: "#/components/schemas/Approval"}}
        questions: {type: array, items: {$ref: "#/components/schemas/Question"}}
        asking_since: {$ref: "#/components/schemas/Time"}
        changes:
          type: object
          description: What has become of the files, if the job's agents isolate.
          properties:
            landed: {type: integer}
            waiting: {type: integer}
            tests: {type: array, items: {type: string}, description: Test files that the landed changes edit or delete.}
            failed_at_start: {type: string, description: The output of a check that failed before any change.}
        active: {type: array, items: {type: string}, description: The runs that are going or queued.}
        runs: {type: array, items: {$ref: "#/components/schemas/Run"}}
        created: {$ref: "#/components/schemas/Time"}
        updated: {$ref: "#/components/schemas/Time"}
    Usage:
      type: object
      properties:
        input_tokens: {type: integer}
        cached_tokens: {type: integer, description: The input tokens that came from a provider's cache.}
        output_tokens: {type: integer}
        model_calls: {type: integer}
        tool_calls: {type: integer}
        cost: {type: number}
        models:
          type: array
          items:
            type: object
            properties:
              model: {type: string}
              input_tokens: {type: integer}
              cached_tokens: {type: integer}
              output_tokens: {type: integer}
              model_calls: {type: integer}
              cost: {type: number}
              answers: {type: integer, description: The subtasks that it answered.}
    Approval:
      type: object
      required: [id, run, agent, tool, arguments, preview]
      properties:
        id: {type: string}
        run: {type: string}
        agent: {type: string}
        tool: {type: string}
        arguments: {type: object}
        preview: {type: string, description: "A unified diff, or the command."}
        again: {type: boolean, description: "The same call was interrupted before, and may have taken effect."}
        needs_result: {type: boolean, description: "The tool is a Go program's, which must give the call's result. The call can be denied here, but not approved."}
    Question:
      type: object
      required: [id, run, question, options]
      properties:
        id: {type: string}
        run: {type: string}
        agent: {type: string}
        tool: {type: string}
        question: {type: string}
        options: {type: array, items: {type: string}, description: Answers that it suggests. Any other may be given too.}
    Team:
      type: object
      required: [name, workers]
      properties:
        name: {type: string}
        task: {type: string}
        workers: {type: array, items: {type: object, properties: {name: {type: string}, description: {type: string}}}}
    Trigger:
      type: object
      required: [team, name, history]
      properties:
        team: {type: string}
        name: {type: string}
        cron: {type: string, description: A webhook has none.}
        zone: {type: string}
        next: {$ref: "#/components/schemas/Time"}
        job: {type: string, description: The latest that it started.}
        status: {$ref: "#/components/schemas/Status"}
        history: {type: array, items: {$ref: "#/components/schemas/Firing"}, description: "The latest 500, newest first."}
    Firing:
      type: object
      required: [time, count, outcome]
      properties:
        time: {$ref: "#/components/schemas/Time"}
        count: {type: integer, description: Above 1 for a row of them that made no job for the same reason.}
        until: {$ref: "#/components/schemas/Time"}
        outcome: {enum: [starting, started, skipped, missed, filtered, failed]}
        job: {type: string}
        reason: {type: string}
    Note:
      type: object
      required: [team, id, text, time]
      properties:
        team: {type: string}
        id: {type: integer}
        text: {type: string}
        time: {$ref: "#/components/schemas/Time"}
    Run:
      type: object
      required: [id, parent, agent, task, status, answer, usage]
      properties:
        id: {type: string}
        parent: {type: string}
        agent: {type: string}
        task: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        answer: {type: string}
        error: {type: string}
        limit: {type: string}
        escalation: {type: boolean, description: "It does its parent's task again, on a stronger model."}
        reused: {type: boolean}
        why: {type: string, description: What a queued run waits for.}
        landed: {type: string, description: "What its change did, once that has been merged."}
        unchanged: {type: boolean, description: "It isolates, and is done without having changed a file."}
        attempt: {type: integer, description: Its number among the attempts at its parent's task.}
        follows: {type: string, description: The run that it is a follow-up to.}
        fold: {type: boolean, description: It summarises its siblings' results.}
        subtasks: {type: integer}
        usage: {$ref: "#/components/schemas/Usage"}
        started: {$ref: "#/components/schemas/Time"}
        ended: {$ref: "#/components/schemas/Time"}
        turns: {type: array, items: {$ref: "#/components/schemas/Turn"}}
    Turn:
      type: object
      description: One process's stretch of work on a run.
      properties:
        process: {type: string}
        pool: {type: string}
        takeover: {type: boolean}
        start: {$ref: "#/components/schemas/Time"}
        end: {$ref: "#/components/schemas/Time"}
    Event:
      type: object
      required: [time, job]
      properties:
        seq: {type: integer}
        time: {$ref: "#/components/schemas/Time"}
        job: {type: string}
        run: {type: string}
        parent: {type: string}
        agent: {type: string}
        begin: {$ref: "#/components/schemas/Turn"}
        entries:
          type: array
          items: {type: object, required: [kind], description: "A task, reply, ask, decision, start, result, note, message, summary or fault."}
        end:
          type: object
          properties:
            status: {$ref: "#/components/schemas/Status"}
            answer: {type: string}
            error: {type: string}
            subtasks: {type: integer}
            landed: {type: string}
            started: {$ref: "#/components/schemas/Time"}
        stream:
          type: object
          properties: {kind: {enum: [text, thinking, discard, wait]}, text: {type: string}}
        offset: {type: integer, description: The bytes of the reply that came before this piece.}
        state: {$ref: "#/components/schemas/Job"}
    Result:
      type: object
      required: [run, worker, task, status, answer]
      properties:
        run: {type: string}
        worker: {type: string}
        task: {type: string}
        input: {type: object, additionalProperties: {type: string}}
        status: {$ref: "#/components/schemas/Status"}
        answer: {type: string}
        output: {description: "The answer parsed, if it has a schema."}
        error: {type: string}
        model: {type: string}
        confidence: {type: number}
        reused: {type: boolean}
    Worker:
      type: object
      properties:
        name: {type: string}
        version: {type: string}
        started: {$ref: "#/components/schemas/Time"}
        paused: {type: string, description: Why it takes no runs.}
        waiting_for: {type: string, description: What some of its runs are kept waiting for.}
        lacks: {type: array, items: {type: string}, description: Why it could not run some agents.}
        pools:
          type: array
          items:
            type: object
            properties: {pool: {type: string}, slots: {type: integer}, busy: {type: integer}}
    Pool:
      type: object
      properties:
        name: {type: string}
        queued: {type: integer}
        running: {type: integer}
        oldest: {$ref: "#/components/schemas/Time"}
