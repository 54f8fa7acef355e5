openapi: 3.1.0
info:
  title: regimen
  description: An HTTP service that learns from past records and recommends a patient's next treatment
  version: 0.1.0
paths:
  /admin/audit:
    get:
      tags:
      - admin
      summary: Read the audit trail, newest first
      operationId: list_audit
      parameters:
      - name: program
        in: query
        required: false
        schema:
          type: string
      - name: patient
        in: query
        required: false
        schema:
          type: string
      - name: pseudonym
        in: query
        required: false
        schema:
          type: string
      - name: actor
        in: query
        required: false
        schema:
          type: string
      - name: action
        in: query
        required: false
        schema:
          type: string
      - name: after
        in: query
        description: The `next` of the page before.
        required: false
        schema:
          type: string
      - name: limit
        in: query
        description: Default 100.
        required: false
        schema:
          type: integer
          format: int64
          maximum: 1000
          minimum: 1
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Listing_AuditEvent'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /admin/cds-clients:
    get:
      tags:
      - cds
      summary: List the health records that may sign in with a JWT
      operationId: list_clients
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Listing_NamedClient'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /admin/cds-clients/{name}:
    put:
      tags:
      - cds
      summary: Trust a health record's keys
      operationId: set_client
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/CdsClient'
        required: true
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CdsClient'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
    delete:
      tags:
      - cds
      summary: Stop trusting a health record
      operationId: delete_client
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      responses:
        '204':
          description: No Content
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /admin/compare:
    post:
      tags:
      - admin
      summary: Compare a candidate with a program's active model, on its stored histories
      operationId: compare
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/CompareRequest'
        required: true
      responses:
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /admin/datasets:
    get:
      tags:
      - admin
      summary: List the datasets
      operationId: list_datasets
      parameters:
      - name: after
        in: query
        description: The `next` of the page before.
        required: false
        schema:
          type: string
      - name: limit
        in: query
        description: Default 100.
        required: false
        schema:
          type: integer
          format: int64
          maximum: 1000
          minimum: 1
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Listing_Dataset'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
    post:
      tags:
      - admin
      summary: Upload a table of past visits
      description: Only the named columns are kept, and no patient's identifier.
      operationId: upload_dataset
      parameters:
      - name: patient
        in: query
        description: 'The column that tells patients apart; repeat it for a compound key. Absent: one row a patient.'
        required: false
        schema:
          type: array
          items:
            type: string
      - name: time
        in: query
        description: 'The column of numbers or dates that orders a patient''s visits; may repeat. Absent: file order.'
        required: false
        schema:
          type: array
          items:
            type: string
      - name: treatment
        in: query
        description: The column of treatments given; repeat it to join several with "+".
        required: true
        schema:
          type: array
          items:
            type: string
      - name: outcome
        in: query
        description: The column of outcomes.
        required: true
        schema:
          type: string
      - name: goal
        in: query
        description: Whether a lower or a higher outcome is better.
        required: true
        schema:
          type: string
          enum:
          - minimize
          - maximize
      - name: features
        in: query
        description: The columns known before choosing, separated by commas. May be empty, but this or `feature` must be given.
        required: false
        schema:
          type: array
          items:
            type: string
      - name: feature
        in: query
        description: One such column, for a name that holds a comma; may repeat.
        required: false
        schema:
          type: array
          items:
            type: string
      - name: categorical
        in: query
        description: Features to read as categories although they hold numbers, separated by commas; may repeat.
        required: false
        schema:
          type: array
          items:
            type: string
      - name: missing
        in: query
        description: 'Codes for a missing value, separated by commas: `99` in every feature and the outcome, `AGE:99` in one column.'
        required: false
        schema:
          type: array
          items:
            type: string
      - name: secondary
        in: query
        description: |-
          A further outcome and its goal, as `bleed:minimize`; may repeat. Each of the next five may then be repeated for it
          with its name in front, as in `bleed:yes_no`.
        required: false
        schema:
          type: array
          items:
            type: string
      - name: outcome_type
        in: query
        description: '`number`, `yes_no`, `count`, `ordinal` or `time_to_event`. Default: found from the values.'
        required: false
        schema:
          type: array
          items:
            type: string
      - name: levels
        in: query
        description: An ordinal outcome's values, lowest first and separated by commas.
        required: false
        schema:
          type: array
          items:
            type: string
      - name: event
        in: query
        description: The column that says whether the time in `outcome` ended in the event, or was censored.
        required: false
        schema:
          type: array
          items:
            type: string
      - name: event_horizon
        in: query
        description: 'The time up to which being free of the event counts. Default: one at which a fifth of patients are still followed.'
        required: false
        schema:
          type: array
          items:
            type: string
      - name: positive
        in: query
        description: The "yes" of an outcome or of `event`. It may list several values, separated by commas.
        required: false
        schema:
          type: array
          items:
            type: string
      - name: reference
        in: query
        description: 'The treatment that others are compared with. Default: one named like a control, else the commonest.'
        required: false
        schema:
          type: string
      - name: propensity
        in: query
        description: The column with the chance that each treatment had of being given.
        required: false
        schema:
          type: string
      - name: time_unit
        in: query
        description: The unit of a numeric `time`. Without it or dates, `time` only orders visits.
        required: false
        schema:
          type: string
          enum:
          - minutes
          - hours
          - days
          - weeks
          - months
          - years
      - name: outcome_at
        in: query
        description: '`next_visit` where each row''s measurement was taken before that row''s treatment.'
        required: false
        schema:
          type: string
          enum:
          - same_visit
          - next_visit
      - name: charset
        in: query
        description: 'The text encoding, such as `windows-1252`. Default: UTF-8, or what a byte order mark says.'
        required: false
        schema:
          type: string
      - name: decimal
        in: query
        description: The decimal mark, for numbers such as 1,234.
        required: false
        schema:
          type: string
          enum:
          - point
          - comma
      - name: date_order
        in: query
        description: The order of day and month, for dates such as 03/04/2024.
        required: false
        schema:
          type: string
          enum:
          - dmy
          - mdy
      requestBody:
        content:
          application/octet-stream:
            schema:
              $ref: '#/components/schemas/File'
        required: true
      responses:
        '201':
          description: Created
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /admin/datasets/preview:
    post:
      tags:
      - admin
      summary: Look at a table's columns
      description: Stores nothing.
      operationId: preview_table
      parameters:
      - name: charset
        in: query
        description: 'The text encoding, such as `windows-1252`. Default: UTF-8, or what a byte order mark says.'
        required: false
        schema:
          type: string
      - name: decimal
        in: query
        description: The decimal mark, for numbers such as 1,234.
        required: false
        schema:
          type: string
          enum:
          - point
          - comma
      - name: date_order
        in: query
        description: The order of day and month, for dates such as 03/04/2024.
        required: false
        schema:
          type: string
          enum:
          - dmy
          - mdy
      requestBody:
        content:
          application/octet-stream:
            schema:
              $ref: '#/components/schemas/File'
        required: true
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Preview'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /admin/datasets/{id}:
    get:
      tags:
      - admin
      summary: Describe a dataset
      operationId: get_dataset
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
    delete:
      tags:
      - admin
      summary: Delete a dataset
      operationId: delete_dataset
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '202':
          description: It is deleted, and the database's files are not clean yet
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Scrubbed'
        '204':
          description: No Content
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /admin/evaluate:
    post:
      tags:
      - admin
      summary: Estimate a policy's worth from past records
      operationId: evaluate
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/EvaluateRequest'
        required: true
      responses:
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /admin/jobs:
    get:
      tags:
      - admin
      summary: List the jobs, oldest first
      operationId: list_jobs
      parameters:
      - name: after
        in: query
        description: The `next` of the page before.
        required: false
        schema:
          type: string
      - name: limit
        in: query
        description: Default 100.
        required: false
        schema:
          type: integer
          format: int64
          maximum: 1000
          minimum: 1
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Listing_Job'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /admin/jobs/{id}:
    get:
      tags:
      - admin
      summary: Read a job's status and result
      operationId: get_job
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
    delete:
      tags:
      - admin
      summary: Cancel a job
      description: A job that has finished stays as it is.
      operationId: cancel_job
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /admin/jobs/{id}/files/{name}:
    get:
      tags:
      - admin
      summary: Fetch a job's report page or table
      operationId: get_job_file
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      - name: name
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            text/html:
              schema:
                type: string
            text/csv:
              schema:
                type: string
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /admin/models:
    get:
      tags:
      - admin
      summary: List the models
      operationId: list_models
      parameters:
      - name: after
        in: query
        description: The `next` of the page before.
        required: false
        schema:
          type: string
      - name: limit
        in: query
        description: Default 100.
        required: false
        schema:
          type: integer
          format: int64
          maximum: 1000
          minimum: 1
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Listing_ModelView'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
    post:
      tags:
      - admin
      summary: Upload a checkpoint
      operationId: upload_model
      requestBody:
        content:
          application/octet-stream:
            schema:
              $ref: '#/components/schemas/File'
        required: true
      responses:
        '201':
          description: Created
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelView'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /admin/models/{id}:
    get:
      tags:
      - admin
      summary: Describe a model
      operationId: get_model
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelView'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
    delete:
      tags:
      - admin
      summary: Delete a model that no program serves
      description: Its recommendations stay in the charts, and can no longer be computed again.
      operationId: delete_model
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '202':
          description: It is deleted, and the database's files are not clean yet
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Scrubbed'
        '204':
          description: No Content
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /admin/models/{id}/card:
    get:
      tags:
      - admin
      summary: Show a model's card as a page
      operationId: get_model_card
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            text/html:
              schema:
                type: string
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /admin/models/{id}/checkpoint:
    get:
      tags:
      - admin
      summary: Download a checkpoint
      operationId: download_checkpoint
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/octet-stream:
              schema:
                $ref: '#/components/schemas/File'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /admin/programs/{program}:
    put:
      tags:
      - admin
      summary: Create a program, or switch its model
      description: A rollback is a switch to an earlier model. A switch that would loosen an exclusion is 409.
      operationId: activate_model
      parameters:
      - name: program
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Activation'
        required: true
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Program'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
    delete:
      tags:
      - admin
      summary: Delete a program, with its mapping
      operationId: delete_program
      parameters:
      - name: program
        in: path
        required: true
        schema:
          type: string
      - name: erase_patients
        in: query
        description: Erases every patient of the program. Without it, a program that has any is 409.
        required: false
        schema:
          type: boolean
      responses:
        '202':
          description: It is deleted, and the database's files are not clean yet
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Scrubbed'
        '204':
          description: No Content
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /admin/programs/{program}/mapping:
    get:
      tags:
      - cds
      summary: Read a program's FHIR mapping
      operationId: get_mapping
      parameters:
      - name: program
        in: path
        required: true
        schema:
          type: string
        example: alzheimer
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Mapping'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
    put:
      tags:
      - cds
      summary: Set a program's FHIR mapping, and so offer it as a service
      operationId: set_mapping
      parameters:
      - name: program
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Mapping'
        required: true
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Mapping'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
    delete:
      tags:
      - cds
      summary: Withdraw a program's service
      operationId: delete_mapping
      parameters:
      - name: program
        in: path
        required: true
        schema:
          type: string
      responses:
        '204':
          description: No Content
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /admin/programs/{program}/monitoring:
    get:
      tags:
      - admin
      summary: Watch a live program
      operationId: monitor_program
      parameters:
      - name: program
        in: path
        required: true
        schema:
          type: string
        example: alzheimer
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Monitoring'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /admin/programs/{program}/patients/{patient}/recommendations/{id}:
    get:
      tags:
      - admin
      summary: Compute a past recommendation again
      operationId: replay_recommendation
      parameters:
      - name: program
        in: path
        required: true
        schema:
          type: string
        example: alzheimer
      - name: patient
        in: path
        description: Your own identifier for the patient.
        required: true
        schema:
          type: string
          maxLength: 200
        example: p1
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Replay'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /admin/simulate:
    post:
      tags:
      - admin
      summary: Let a model and baselines treat simulated patients
      operationId: simulate
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SimulateRequest'
        required: true
      responses:
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /admin/simulators:
    get:
      tags:
      - admin
      summary: List the simulators
      operationId: list_simulators
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Listing_SimulatorListing'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /admin/train:
    post:
      tags:
      - admin
      summary: Train a model
      description: Training never changes what is served.
      operationId: train
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/TrainRequest'
        required: true
      responses:
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /caller:
    get:
      tags:
      - operations
      summary: Say whose token this is
      description: It needs none, so that a frontend can tell whether to ask for one.
      operationId: get_caller
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Caller'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /cds-services:
    get:
      tags:
      - cds
      summary: 'List the CDS Hooks services: one for each program that has a mapping'
      operationId: discover_services
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Services'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /cds-services/{program}:
    post:
      tags:
      - cds
      summary: Answer the `patient-view` hook
      operationId: call_service
      parameters:
      - name: program
        in: path
        required: true
        schema:
          type: string
        example: alzheimer
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Hook'
        required: true
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Cards'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /cds-services/{program}/feedback:
    post:
      tags:
      - cds
      summary: Say what a clinician did with a card
      operationId: send_feedback
      parameters:
      - name: program
        in: path
        required: true
        schema:
          type: string
        example: alzheimer
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Feedbacks'
        required: true
      responses:
        '200':
          description: It is stored
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /healthz:
    get:
      tags:
      - operations
      summary: Whether the process is alive
      operationId: check_health
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /metrics:
    get:
      tags:
      - operations
      summary: Prometheus metrics
      operationId: get_metrics
      responses:
        '200':
          description: OK
          content:
            text/plain:
              schema:
                type: string
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /readyz:
    get:
      tags:
      - operations
      summary: Whether the database and every active model are usable
      operationId: check_readiness
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/programs:
    get:
      tags:
      - care
      summary: List the programs
      operationId: list_programs
      parameters:
      - name: after
        in: query
        description: The `next` of the page before.
        required: false
        schema:
          type: string
      - name: limit
        in: query
        description: Default 100.
        required: false
        schema:
          type: integer
          format: int64
          maximum: 1000
          minimum: 1
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Listing_Program'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /v1/programs/{program}:
    get:
      tags:
      - care
      summary: Describe a program
      operationId: get_program
      parameters:
      - name: program
        in: path
        required: true
        schema:
          type: string
        example: alzheimer
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Program'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /v1/programs/{program}/patients:
    get:
      tags:
      - care
      summary: List a program's patients
      operationId: list_patients
      parameters:
      - name: program
        in: path
        required: true
        schema:
          type: string
        example: alzheimer
      - name: starts_with
        in: query
        description: Only the patients whose identifier begins so.
        required: false
        schema:
          type: string
      - name: after
        in: query
        description: The `next` of the page before.
        required: false
        schema:
          type: string
      - name: limit
        in: query
        description: Default 100.
        required: false
        schema:
          type: integer
          format: int64
          maximum: 1000
          minimum: 1
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Listing_PatientListing'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /v1/programs/{program}/patients/{patient}:
    get:
      tags:
      - care
      summary: Read a patient's visits
      operationId: get_patient
      parameters:
      - name: program
        in: path
        required: true
        schema:
          type: string
        example: alzheimer
      - name: patient
        in: path
        description: Your own identifier for the patient.
        required: true
        schema:
          type: string
          maxLength: 200
        example: p1
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Patient'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
    delete:
      tags:
      - care
      summary: Erase a patient everywhere
      description: It needs an admin's token.
      operationId: erase_patient
      parameters:
      - name: program
        in: path
        required: true
        schema:
          type: string
        example: alzheimer
      - name: patient
        in: path
        description: Your own identifier for the patient.
        required: true
        schema:
          type: string
          maxLength: 200
        example: p1
      - name: If-Match
        in: header
        description: The patient's ETag. If the chart has changed since, the answer is 412.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Erasure'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /v1/programs/{program}/patients/{patient}/exclusions:
    put:
      tags:
      - care
      summary: Set a patient's standing exclusions
      description: The body may also be the bare list. Leaving out one that the patient has is 409, unless it is lifted on purpose.
      operationId: set_exclusions
      parameters:
      - name: program
        in: path
        required: true
        schema:
          type: string
        example: alzheimer
      - name: patient
        in: path
        description: Your own identifier for the patient.
        required: true
        schema:
          type: string
          maxLength: 200
        example: p1
      - name: If-Match
        in: header
        description: The patient's ETag. If the chart has changed since, the answer is 412.
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ExclusionsChange'
        required: true
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Exclusions'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /v1/programs/{program}/patients/{patient}/forecasts:
    post:
      tags:
      - care
      summary: Forecast what some plans would bring
      description: Stores nothing. A patient who is not known yet has no history.
      operationId: forecast
      parameters:
      - name: program
        in: path
        required: true
        schema:
          type: string
        example: alzheimer
      - name: patient
        in: path
        description: Your own identifier for the patient.
        required: true
        schema:
          type: string
          maxLength: 200
        example: p1
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Plans'
        required: true
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Forecasts'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /v1/programs/{program}/patients/{patient}/preferences:
    put:
      tags:
      - care
      summary: Set a patient's own weights for secondary outcomes
      operationId: set_preferences
      parameters:
      - name: program
        in: path
        required: true
        schema:
          type: string
        example: alzheimer
      - name: patient
        in: path
        description: Your own identifier for the patient.
        required: true
        schema:
          type: string
          maxLength: 200
        example: p1
      - name: If-Match
        in: header
        description: The patient's ETag. If the chart has changed since, the answer is 412.
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Preferences'
        required: true
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Preferences'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /v1/programs/{program}/patients/{patient}/recommendations:
    post:
      tags:
      - care
      summary: Recommend a patient's next treatment
      description: The first call creates the patient. Until a treatment is recorded, asking again revises the open visit.
      operationId: recommend
      parameters:
      - name: program
        in: path
        required: true
        schema:
          type: string
        example: alzheimer
      - name: patient
        in: path
        description: Your own identifier for the patient.
        required: true
        schema:
          type: string
          maxLength: 200
        example: p1
      - name: If-Match
        in: header
        description: The patient's ETag. If the chart has changed since, the answer is 412.
        required: false
        schema:
          type: string
      - name: Idempotency-Key
        in: header
        description: New for each question, and the same for its retries, which then never open another visit
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Ask'
        required: true
      responses:
        '200':
          description: The stored answer, as nothing has changed
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Answer'
        '201':
          description: A new answer, sent after it is committed
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Answer'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /v1/programs/{program}/patients/{patient}/visits:
    put:
      tags:
      - care
      summary: Enter a whole prior history
      description: The body may also be the bare list. Replacing visits that were recommended and recorded here needs `If-Match`.
      operationId: enter_history
      parameters:
      - name: program
        in: path
        required: true
        schema:
          type: string
        example: alzheimer
      - name: patient
        in: path
        description: Your own identifier for the patient.
        required: true
        schema:
          type: string
          maxLength: 200
        example: p1
      - name: If-Match
        in: header
        description: The patient's ETag. If the chart has changed since, the answer is 412.
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/History'
        required: true
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Patient'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /v1/programs/{program}/patients/{patient}/visits/{visit}:
    delete:
      tags:
      - care
      summary: Void a visit that was made by mistake
      description: The other visits keep their numbers.
      operationId: void_visit
      parameters:
      - name: program
        in: path
        required: true
        schema:
          type: string
        example: alzheimer
      - name: patient
        in: path
        description: Your own identifier for the patient.
        required: true
        schema:
          type: string
          maxLength: 200
        example: p1
      - name: visit
        in: path
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - name: If-Match
        in: header
        description: The patient's ETag. If the chart has changed since, the answer is 412.
        required: false
        schema:
          type: string
      responses:
        '204':
          description: No Content
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
    patch:
      tags:
      - care
      summary: Record or correct a visit
      operationId: patch_visit
      parameters:
      - name: program
        in: path
        required: true
        schema:
          type: string
        example: alzheimer
      - name: patient
        in: path
        description: Your own identifier for the patient.
        required: true
        schema:
          type: string
          maxLength: 200
        example: p1
      - name: visit
        in: path
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - name: If-Match
        in: header
        description: The patient's ETag. If the chart has changed since, the answer is 412.
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/VisitPatch'
        required: true
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/VisitView'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /v1/programs/{program}/recommendations:
    post:
      tags:
      - care
      summary: Recommend from a history that the caller keeps
      operationId: recommend_from_history
      parameters:
      - name: program
        in: path
        required: true
        schema:
          type: string
        example: alzheimer
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AskWithHistory'
        required: true
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Answer'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
  /v1/programs/{program}/walkthroughs:
    post:
      tags:
      - care
      summary: Treat one made-up patient, with the truth beside each belief
      description: For a program whose model was trained on a simulator. Stores nothing.
      operationId: walk_through
      parameters:
      - name: program
        in: path
        required: true
        schema:
          type: string
        example: alzheimer
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Tour'
        required: true
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Walkthrough'
        default:
          description: A problem document (RFC 9457)
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - token: []
      - {}
components:
  schemas:
    AcceptedSuggestion:
      type: object
      required:
      - id
      properties:
        id:
          type: string
    Activation:
      type: object
      description: A setting that is left out stays as the program has it.
      required:
      - model
      properties:
        model:
          type: string
        selection:
          oneOf:
          - $ref: '#/components/schemas/Selection'
            description: For a new program, `sampling`.
          - type: 'null'
        draws:
          type:
          - integer
          - 'null'
          format: int32
          description: 'Null, as for a new program: the model''s own.'
          maximum: 256
          minimum: 1
        min_support:
          type:
          - integer
          - 'null'
          description: For a new program, 20.
          minimum: 0
        weights:
          oneOf:
          - $ref: '#/components/schemas/Weights'
            description: They replace those that the program has. A model with secondary outcomes needs one for each.
          - type: 'null'
        ingredients:
          type:
          - object
          - 'null'
          description: By treatment. It replaces those that the program has.
          additionalProperties:
            type: array
            items:
              type: string
          propertyNames:
            type: string
        accept_changes:
          type: boolean
          description: Allows a model with other features or treatments in a program that has patients.
        retired:
          type: array
          items:
            type: string
          description: Excluded treatments that the model lacks, and that none of its own is a new name for.
      additionalProperties: false
    AfterEnd:
      oneOf:
      - type: number
        format: double
        description: The outcome of each visit that never came.
      - $ref: '#/components/schemas/Censored'
      description: What to count once a history has ended.
    Against:
      oneOf:
      - type: string
        description: The care that was given.
        enum:
        - observed
      - type: object
        description: A model's id. It is served with the same settings as the first.
        required:
        - model
        properties:
          model:
            type: string
            description: A model's id. It is served with the same settings as the first.
      - type: object
        required:
        - policy
        properties:
          policy:
            $ref: '#/components/schemas/FixedPolicy'
      - type: object
        required:
        - always
        properties:
          always:
            type: string
      - type: string
        enum:
        - uniform
      - type: object
        required:
        - table
        properties:
          table:
            $ref: '#/components/schemas/ChanceTable'
      description: 'A second policy, for the paired difference: a model, a fixed policy, or the care that was given.'
    Allergen:
      type: object
      properties:
        codes:
          type: array
          items:
            $ref: '#/components/schemas/Code'
          default: []
        names:
          type: array
          items:
            type: string
          description: Words in an allergy's text that mean it too, besides its own name.
          default: []
      additionalProperties: false
    Answer:
      type: object
      required:
      - id
      - visit
      - model
      - synthetic
      - treatment
      - probability
      - exploratory
      - options
      - excluded
      - warnings
      properties:
        id:
          type: string
        visit:
          type: integer
          format: int64
        model:
          type: string
        synthetic:
          type: boolean
          description: Whether the model was trained on made-up patients.
        treatment:
          type: string
        probability:
          type: number
          format: double
          description: The chance that this treatment had of being recommended.
        exploratory:
          type: boolean
          description: Whether it is not the first option.
        options:
          type: array
          items:
            $ref: '#/components/schemas/TreatmentOption'
          description: Every allowed treatment, best first.
        excluded:
          type: array
          items:
            type: string
        weights:
          $ref: '#/components/schemas/Weights'
          description: Those that ranked the options.
        subtypes:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          description: The chance of each of the model's subtypes.
        phi:
          type:
          - number
          - 'null'
          format: double
          description: A planner's weight on its POMDP, as against its kernel.
        reasons:
          type: array
          items:
            $ref: '#/components/schemas/Reason'
          description: The patient's past outcomes that moved it most, the strongest first.
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
    Ask:
      type: object
      properties:
        context:
          type: object
          description: What is known now, by feature name.
        exclude:
          type:
          - array
          - 'null'
          items:
            type: string
          description: 'Treatments to leave out at this visit. Absent: those that were last sent for it.'
        weights:
          $ref: '#/components/schemas/Weights'
          description: For this question only, over the patient's and the program's.
        confirmed:
          type: array
          items:
            type: string
          description: Names of features, or `at`, whose far values are right; `patient` for a new id that looks like another's.
        visit:
          type:
          - integer
          - 'null'
          format: int64
          description: The visit that the caller expects this to be.
        at:
          type:
          - string
          - 'null'
          format: date-time
          description: 'Default: now.'
      additionalProperties: false
    AskWithHistory:
      type: object
      properties:
        history:
          type: array
          items:
            $ref: '#/components/schemas/PastVisit'
          description: Oldest first.
        context:
          type: object
        exclude:
          type: array
          items:
            type: string
        weights:
          $ref: '#/components/schemas/Weights'
        confirmed:
          type: array
          items:
            type: string
        at:
          type:
          - string
          - 'null'
          format: date-time
      additionalProperties: false
    Assignment:
      type: object
      required:
      - design
      - depends_on
      - overlap
      properties:
        design:
          $ref: '#/components/schemas/Design'
        depends_on:
          type: array
          items:
            type: string
          description: What clearly went with the choice of treatment, the strongest first.
        overlap:
          type: array
          items:
            type:
            - number
            - 'null'
            format: double
          description: For each treatment, the share of all visits that resemble those at which it was given. Null for a rare one.
    AuditEvent:
      type: object
      required:
      - id
      - at
      - actor
      - action
      properties:
        id:
          type: integer
          format: int64
        at:
          type: string
          format: date-time
        actor:
          type: string
          description: The name of the token, or `local` on a server without tokens.
        request:
          type:
          - string
          - 'null'
          description: The `X-Request-Id`.
        action:
          type: string
        program:
          type:
          - string
          - 'null'
        patient:
          type:
          - string
          - 'null'
          description: Null once the patient is erased.
        pseudonym:
          type:
          - string
          - 'null'
        visit:
          type:
          - integer
          - 'null'
          format: int64
        detail:
          type:
          - object
          - 'null'
          description: What changed, with the old values. Null once the patient is erased.
    Balance:
      type: object
      description: |-
        The largest gap between a treatment and the reference, in a covariate's mean or its spread, in standard deviations.
        Under 0.1 is usually called balanced.
      required:
      - covariate
      - before
      - after
      properties:
        covariate:
          type: string
        before:
          type: number
          format: double
        after:
          type: number
          format: double
          description: Weighted by the inverse of the propensities. The regression takes up what is left.
    Band:
      type: object
      description: Outcomes whose predictions were alike. A calibrated model's `predicted` lies within `observed`.
      required:
      - count
      - predicted
      - observed
      properties:
        count:
          type: integer
          minimum: 0
        predicted:
          type: number
          format: double
        observed:
          $ref: '#/components/schemas/Estimate'
    Baseline:
      type: string
      enum:
      - uniform
      - logged_care
      - best_single
      - thompson
      - linear_thompson
      - linear_thompson_first
      - perfect_model
      - oracle
      - pomdp
      - kernel
      - mixture_of_experts
      - random_switching
      - low_epsilon
      - high_epsilon
      - value_alone
    Benefit:
      type: object
      description: A visit's gain in the outcome's units, with a 95% interval. More is better.
      required:
      - over_usual_care
      - over_best_single
      - best_single
      - by_share_treated
      properties:
        over_usual_care:
          $ref: '#/components/schemas/Estimate'
        over_best_single:
          $ref: '#/components/schemas/Estimate'
        best_single:
          type: string
          description: The treatment with the best contrast.
        by_share_treated:
          type: array
          items:
            $ref: '#/components/schemas/Estimate'
          description: |-
            The gain over the reference for all, if a tenth, two tenths and so on get the model's best other treatment.
            Those whom it expects to gain most come first.
    Branch:
      type: object
      required:
      - conditions
      - treatment
      - share
      properties:
        conditions:
          type: array
          items:
            type: string
        treatment:
          type: string
        share:
          type: number
          format: double
          description: Of the patients, or of the visits where they switch.
    Caller:
      type: object
      required:
      - tokens
      - name
      - role
      properties:
        tokens:
          type: boolean
          description: Whether this server uses tokens.
        name:
          type:
          - string
          - 'null'
          description: Null without a valid token.
        role:
          oneOf:
          - type: string
            description: The kind of a token.
            enum:
            - api
            - admin
          - type: 'null'
    Card:
      type: object
      required:
      - patients
      - visits
      - support
      - data_hash
      properties:
        contrasts:
          type: array
          items:
            $ref: '#/components/schemas/Contrast'
          description: Each other treatment against the reference.
          default: []
        secondary_contrasts:
          type: object
          description: The same for each secondary outcome.
          default: {}
          additionalProperties:
            type: array
            items:
              $ref: '#/components/schemas/Contrast'
          propertyNames:
            type: string
        risk_contrasts:
          type: array
          items:
            $ref: '#/components/schemas/Contrast'
          description: For a time to an event, the same for the risk of it by the horizon.
          default: []
        survival:
          type: array
          items:
            $ref: '#/components/schemas/SurvivalCurve'
          description: Of the commonest treatments.
          default: []
        benefit:
          oneOf:
          - $ref: '#/components/schemas/Benefit'
            description: By the main outcome alone. From the default method, where the treatments can be compared.
          - type: 'null'
          default: null
        subgroups:
          type: array
          items:
            $ref: '#/components/schemas/Subgroup'
          default: []
        rule:
          oneOf:
          - $ref: '#/components/schemas/Rule'
            description: Where a few questions clearly do better than one treatment for all.
          - type: 'null'
          default: null
        balance:
          type: array
          items:
            $ref: '#/components/schemas/Balance'
          description: The least balanced first.
          default: []
        courses:
          type: array
          items:
            $ref: '#/components/schemas/Course'
          description: Of the commonest treatments, as observed.
          default: []
        corrected_for_dropout:
          type: boolean
          description: Whether a mixed model has allowed for uneven dropout, where each visit would otherwise count once.
          default: false
        held_out:
          $ref: '#/components/schemas/HeldOut'
          default:
            patients: 0
        baseline:
          oneOf:
          - $ref: '#/components/schemas/HeldOut'
            description: A ridge or logistic regression on the features, the last outcome and the treatment, judged on the same patients.
          - type: 'null'
          default: null
        calibration:
          type: array
          items:
            $ref: '#/components/schemas/Band'
          description: Held-out outcomes beside their predictions.
          default: []
        effects:
          type: array
          items:
            $ref: '#/components/schemas/Effect'
          default: []
        modifiers:
          type: array
          items:
            type: string
          description: The features that clearly change how the treatments compare.
          default: []
        subtypes:
          type: array
          items:
            $ref: '#/components/schemas/Subtype'
          default: []
        own_response_sd:
          type:
          - number
          - 'null'
          format: double
          description: The standard deviation of patients' responses around their subtype's, in the outcome's units.
          default: null
        next_visit:
          oneOf:
          - $ref: '#/components/schemas/NextVisit'
          - type: 'null'
          default: null
        losses:
          type: array
          items:
            $ref: '#/components/schemas/Losses'
          description: The loss after each epoch, for methods that train in epochs.
          default: []
        patients:
          type: integer
          minimum: 0
        visits:
          type: integer
          minimum: 0
        support:
          type: array
          items:
            type: integer
            minimum: 0
          description: For each treatment, its training visits with an outcome.
        data_hash:
          type: string
          description: Equal for two models only if they were trained on the same visits.
        summary:
          type: array
          items:
            type: string
          description: What the card says, in plain words.
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
          description: Each answer repeats them.
        treatments_differ:
          type:
          - boolean
          - 'null'
          description: Whether some contrast is clear, after Bonferroni's correction.
        assignment:
          oneOf:
          - $ref: '#/components/schemas/Assignment'
          - type: 'null'
        secondary_held_out:
          type: object
          description: As `held_out`, for each secondary outcome.
          additionalProperties:
            $ref: '#/components/schemas/HeldOut'
          propertyNames:
            type: string
    Cards:
      type: object
      required:
      - cards
      properties:
        cards:
          type: array
          items:
            $ref: '#/components/schemas/CdsCard'
    CdsCard:
      type: object
      required:
      - summary
      - detail
      - indicator
      - source
      - links
      properties:
        summary:
          type: string
        detail:
          type: string
          description: Markdown.
        indicator:
          type: string
        source:
          type: object
        links:
          type: array
          items:
            type: object
        uuid:
          type:
          - string
          - 'null'
          description: The id of the recommendation.
        suggestions:
          type: array
          items:
            type: object
        selectionBehavior:
          type:
          - string
          - 'null'
        overrideReasons:
          type: array
          items:
            $ref: '#/components/schemas/Coding'
    CdsClient:
      type: object
      required:
      - issuer
      - base_url
      - keys
      properties:
        issuer:
          type: string
          description: Its tokens' `iss`.
        base_url:
          type: string
          description: Where it reaches this server. A token's `aud` must be this and then the path that is called.
          example: https://regimen.example
        keys:
          type: array
          items:
            type: object
          description: 'Public JWKs, each with a `kid`: P-384 for ES384, or RSA of 2,048 bits or more for RS384.'
      additionalProperties: false
    Censored:
      type: string
      description: Those who stayed stand in for those like them who left.
      enum:
      - censored
    ChanceTable:
      type: object
      description: For each value of one feature, the chance of each treatment.
      required:
      - feature
      - chances
      properties:
        feature:
          type: string
        chances:
          type: object
          additionalProperties:
            type: object
            additionalProperties:
              type: number
              format: double
            propertyNames:
              type: string
          propertyNames:
            type: string
      additionalProperties: false
    Change:
      type: object
      required:
      - from
      - to
      - visits
      properties:
        from:
          type: string
        to:
          type: string
        visits:
          type: integer
          minimum: 0
    Checkup:
      type: object
      description: How the policy's beliefs compared with the truth at one round.
      required:
      - round
      properties:
        round:
          type: integer
          minimum: 0
        interval_coverage:
          type:
          - number
          - 'null'
          format: double
          description: How often the 90% intervals held the true expected outcome, over all treatments.
        first_probability_best:
          type:
          - number
          - 'null'
          format: double
          description: The mean `probability_best` of the first option.
        first_was_best:
          type:
          - number
          - 'null'
          format: double
          description: How often the first option was the best.
        subtype_match:
          type:
          - number
          - 'null'
          format: double
          description: 'The adjusted Rand index of the likeliest subtype against the true one: 1 is a match, 0 is chance.'
    Choosing:
      type: object
      description: How the model would be served.
      properties:
        selection:
          $ref: '#/components/schemas/Selection'
          description: As for a program.
        draws:
          type:
          - integer
          - 'null'
          format: int32
          description: As for a program.
          minimum: 0
        min_support:
          type:
          - integer
          - 'null'
          description: As for a program.
          minimum: 0
        weights:
          $ref: '#/components/schemas/Weights'
          description: As for a program; on the command line, as `bleed:3`. Outcomes then count by their weighted sum.
    Code:
      type: string
      description: A system and a code, written as in a FHIR search.
      example: http://loinc.org|24467-3
    Coding:
      type: object
      properties:
        system:
          type:
          - string
          - 'null'
        code:
          type:
          - string
          - 'null'
        display:
          type:
          - string
          - 'null'
    ColumnPreview:
      type: object
      required:
      - name
      - type
      - missing
      - distinct
      - samples
      properties:
        name:
          type: string
        type:
          $ref: '#/components/schemas/ColumnType'
        missing:
          type: number
          format: double
          description: The share of rows without a value.
        distinct:
          type: integer
          description: Counted up to 1,000.
          minimum: 0
        min:
          type:
          - number
          - 'null'
          format: double
        max:
          type:
          - number
          - 'null'
          format: double
        first:
          type:
          - string
          - 'null'
          description: The earliest date.
        last:
          type:
          - string
          - 'null'
        samples:
          type: array
          items:
            type: string
          description: The first few different values, as they are written.
        problem:
          type:
          - string
          - 'null'
          description: Why an upload would refuse this column as it is.
    ColumnType:
      type: string
      enum:
      - number
      - date
      - text
      - empty
    CompareRequest:
      type: object
      required:
      - program
      - model
      properties:
        program:
          type: string
          description: Its active model and its stored histories are used, up to about 50,000 visits.
        model:
          type: string
          description: The candidate.
      additionalProperties: false
    CompareResult:
      type: object
      required:
      - patients
      - visits
      - outcomes
      - agreement
      - active
      - candidate
      - changes
      - verdict
      - program
      properties:
        patients:
          type: integer
          minimum: 0
        visits:
          type: integer
          minimum: 0
        outcomes:
          type: integer
          description: The outcomes that both models predicted.
          minimum: 0
        agreement:
          type: number
          format: double
          description: The share of visits at which both have the same first option. Exclusions are not applied.
        active:
          $ref: '#/components/schemas/Showing'
        candidate:
          $ref: '#/components/schemas/Showing'
        squared_error_gain:
          oneOf:
          - $ref: '#/components/schemas/Estimate'
            description: The active model's squared error less the candidate's, as a mean over patients. Positive favours the candidate.
          - type: 'null'
        changes:
          type: array
          items:
            $ref: '#/components/schemas/Change'
          description: The commonest changes of first option.
        verdict:
          type: string
        program:
          type: string
    Comparison:
      type: object
      required:
      - patients
      - visits
      - outcomes
      - agreement
      - active
      - candidate
      - changes
      - verdict
      properties:
        patients:
          type: integer
          minimum: 0
        visits:
          type: integer
          minimum: 0
        outcomes:
          type: integer
          description: The outcomes that both models predicted.
          minimum: 0
        agreement:
          type: number
          format: double
          description: The share of visits at which both have the same first option. Exclusions are not applied.
        active:
          $ref: '#/components/schemas/Showing'
        candidate:
          $ref: '#/components/schemas/Showing'
        squared_error_gain:
          oneOf:
          - $ref: '#/components/schemas/Estimate'
            description: The active model's squared error less the candidate's, as a mean over patients. Positive favours the candidate.
          - type: 'null'
        changes:
          type: array
          items:
            $ref: '#/components/schemas/Change'
          description: The commonest changes of first option.
        verdict:
          type: string
    Contrast:
      type: object
      description: '`treatment` minus `reference`, in the outcome''s units and not shrunk, with a 95% interval.'
      required:
      - treatment
      - reference
      - scope
      properties:
        treatment:
          type: string
        reference:
          type: string
        scope:
          $ref: '#/components/schemas/Scope'
        value:
          type:
          - number
          - 'null'
          format: double
        low:
          type:
          - number
          - 'null'
          format: double
        high:
          type:
          - number
          - 'null'
          format: double
        ratio:
          oneOf:
          - $ref: '#/components/schemas/Estimate'
            description: Of the two means, for an outcome that is never negative.
          - type: 'null'
        overlap:
          type:
          - number
          - 'null'
          format: double
          description: 'The share of visits that it speaks for: those of patients like whom some got each treatment.'
        e_value:
          oneOf:
          - $ref: '#/components/schemas/EValue'
            description: For observational data.
          - type: 'null'
        reason:
          type:
          - string
          - 'null'
          description: Why there are no numbers.
    Count:
      type: object
      required:
      - min
      - max
      - median
      - mean
      - sd
      - declared
      properties:
        min:
          type: number
          format: double
        max:
          type: number
          format: double
        median:
          type: number
          format: double
        mean:
          type: number
          format: double
        sd:
          type: number
          format: double
          description: The standard deviation, or 1 for a constant.
        declared:
          type: boolean
          description: Whether the upload said so. Only then are other numbers refused.
    Course:
      type: object
      required:
      - treatment
      - patients
      - dropout
      - outcomes
      properties:
        treatment:
          type: string
        patients:
          type: integer
          description: The patients who started on it.
          minimum: 0
        dropout:
          type: number
          format: double
          description: The share of them with fewer outcomes than the upper quartile of all patients have.
        outcomes:
          type: array
          items:
            $ref: '#/components/schemas/VisitMean'
          description: Not adjusted for anything.
    Dataset:
      type: object
      description: A table as it was read.
      required:
      - id
      - patients
      - visits
      - treatments
      - outcome
      - features
      - warnings
      properties:
        id:
          type: string
        patients:
          type: integer
          minimum: 0
        visits:
          type: integer
          minimum: 0
        treatments:
          type: object
          description: Visits by treatment.
          additionalProperties:
            type: integer
            minimum: 0
          propertyNames:
            type: string
        outcome:
          $ref: '#/components/schemas/Outcome'
        secondary:
          type: array
          items:
            $ref: '#/components/schemas/Outcome'
        features:
          type: array
          items:
            $ref: '#/components/schemas/Feature'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
    Decoding:
      type: string
      enum:
      - one_step
      - whole_history
      - simple
    Description:
      type: object
      description: All that a checkpoint says of itself.
      required:
      - synthetic
      - training
      - schema
      - card
      properties:
        synthetic:
          type: boolean
          description: Whether it was trained on made-up patients.
        program:
          type:
          - string
          - 'null'
          description: The program whose stored histories it was trained on.
        simulator:
          type:
          - string
          - 'null'
          description: The simulator whose patients it was trained on.
        training:
          $ref: '#/components/schemas/Training'
        schema:
          $ref: '#/components/schemas/Schema'
        card:
          $ref: '#/components/schemas/Card'
        format:
          type: integer
          format: int32
          description: The checkpoint format of the release that trained it.
          minimum: 0
    Design:
      type: string
      description: As far as the records show it.
      enum:
      - looks_randomised
      - observational
      - unknown
    Drift:
      type: object
      required:
      - feature
      - count
      - missing
      - missing_in_training
      - drifted
      properties:
        feature:
          type: string
        count:
          type: integer
          description: The visits that have a value.
          minimum: 0
        missing:
          type: number
          format: double
          description: The share of visits without one.
        missing_in_training:
          type: number
          format: double
        shift:
          type:
          - number
          - 'null'
          format: double
          description: |-
            For a number, the shift of its mean in training's standard deviations. For a category, the share of visits
            that would have to change their value to match training.
        drifted:
          type: boolean
          description: Whether the shift, or the growth in missing values, is both large and beyond chance.
    EValue:
      type: object
      description: |-
        The risk ratio that a hidden confounder would need, with both the treatment and the outcome (VanderWeele and Ding,
        2017).
      required:
      - value
      - limit
      properties:
        value:
          type: number
          format: double
          description: To explain the whole contrast.
        limit:
          type: number
          format: double
          description: To make its interval reach no difference.
    Effect:
      type: object
      description: A treatment's adjusted effect on the outcome, against the mix of treatments given in training.
      required:
      - value
      - low
      - high
      - treatment
      properties:
        value:
          type: number
          format: double
        low:
          type: number
          format: double
        high:
          type: number
          format: double
        treatment:
          type: string
    Erasure:
      type: object
      required:
      - finished
      - pseudonym
      - retrain
      - jobs
      - restarted_jobs
      properties:
        finished:
          type: boolean
          description: Whether the files are clean too.
        unfinished:
          type:
          - string
          - 'null'
          description: Why they are not yet.
        pseudonym:
          type: string
          description: What the patient's rows in the audit trail are now known by.
        retrain:
          type: array
          items:
            type: string
          description: 'Kernel models that may hold this patient''s visits: those trained on this program, or on an uploaded table.'
        jobs:
          type: array
          items:
            type: string
          description: Unfinished jobs that train such a model on an uploaded table.
        restarted_jobs:
          type: array
          items:
            type: string
          description: Unfinished jobs that train on this program. They start again, without the patient.
    Estimate:
      type: object
      description: A value and its 95% interval.
      required:
      - value
      - low
      - high
      properties:
        value:
          type: number
          format: double
        low:
          type: number
          format: double
        high:
          type: number
          format: double
    EvaluateRequest:
      type: object
      description: Names one of `dataset` and `program`, and one of `model` and `policy`.
      properties:
        selection:
          $ref: '#/components/schemas/Selection'
          description: As for a program.
        draws:
          type:
          - integer
          - 'null'
          format: int32
          description: As for a program.
          minimum: 0
        min_support:
          type:
          - integer
          - 'null'
          description: As for a program.
          minimum: 0
        weights:
          $ref: '#/components/schemas/Weights'
          description: As for a program; on the command line, as `bleed:3`. Outcomes then count by their weighted sum.
        discount:
          type:
          - number
          - 'null'
          format: double
          description: Default 1.
        horizon:
          type:
          - integer
          - 'null'
          description: 'How many visits count. Default: as many as the longest history has.'
          minimum: 0
        after_end:
          oneOf:
          - $ref: '#/components/schemas/AfterEnd'
            description: 'For histories shorter than the horizon: the outcome of each visit that never came, or `censored`.'
          - type: 'null'
        dataset:
          type:
          - string
          - 'null'
        program:
          type:
          - string
          - 'null'
          description: Evaluates on the program's stored histories.
        model:
          type:
          - string
          - 'null'
        policy:
          oneOf:
          - $ref: '#/components/schemas/FixedPolicy'
          - type: 'null'
        against:
          oneOf:
          - $ref: '#/components/schemas/Against'
          - type: 'null'
    EvaluateResult:
      type: object
      required:
      - observed
      - effective_sample_size
      - overlap
      - propensities
      - patients
      - horizon
      - discount
      - report
      properties:
        estimates:
          type:
          - object
          - 'null'
          description: 'By estimator: `is`, `pdis` (per decision), `dr` (doubly robust), and their weighted forms `wis`, `wpdis`, `wdr`.'
          additionalProperties:
            $ref: '#/components/schemas/Estimate'
          propertyNames:
            type: string
        differences:
          type:
          - object
          - 'null'
          description: Each estimate less `observed`.
          additionalProperties:
            $ref: '#/components/schemas/Estimate'
          propertyNames:
            type: string
        against:
          oneOf:
          - $ref: '#/components/schemas/PolicyContrast'
            description: The comparison with the request's `against`.
          - type: 'null'
        reason:
          type:
          - string
          - 'null'
          description: Why there are no estimates.
        observed:
          $ref: '#/components/schemas/Estimate'
          description: The value of the care that was given.
        effective_sample_size:
          type: number
          format: double
        overlap:
          $ref: '#/components/schemas/Overlap'
        propensities:
          type: string
          description: '`logged`, or `estimated` from the features, the last outcome and the last treatment.'
        patients:
          type: integer
          minimum: 0
        horizon:
          type: integer
          minimum: 0
        discount:
          type: number
          format: double
        report:
          type: string
          description: Where the report page is.
    Evaluation:
      type: object
      description: A value is the mean over patients of their summed, discounted outcomes. Intervals are 95%.
      required:
      - observed
      - effective_sample_size
      - overlap
      - propensities
      - patients
      - horizon
      - discount
      properties:
        estimates:
          type:
          - object
          - 'null'
          description: 'By estimator: `is`, `pdis` (per decision), `dr` (doubly robust), and their weighted forms `wis`, `wpdis`, `wdr`.'
          additionalProperties:
            $ref: '#/components/schemas/Estimate'
          propertyNames:
            type: string
        differences:
          type:
          - object
          - 'null'
          description: Each estimate less `observed`.
          additionalProperties:
            $ref: '#/components/schemas/Estimate'
          propertyNames:
            type: string
        against:
          oneOf:
          - $ref: '#/components/schemas/PolicyContrast'
            description: The comparison with the request's `against`.
          - type: 'null'
        reason:
          type:
          - string
          - 'null'
          description: Why there are no estimates.
        observed:
          $ref: '#/components/schemas/Estimate'
          description: The value of the care that was given.
        effective_sample_size:
          type: number
          format: double
        overlap:
          $ref: '#/components/schemas/Overlap'
        propensities:
          type: string
          description: '`logged`, or `estimated` from the features, the last outcome and the last treatment.'
        patients:
          type: integer
          minimum: 0
        horizon:
          type: integer
          minimum: 0
        discount:
          type: number
          format: double
    Evidence:
      type: object
      properties:
        contrasts:
          type: array
          items:
            $ref: '#/components/schemas/Contrast'
          description: Each other treatment against the reference.
          default: []
        secondary_contrasts:
          type: object
          description: The same for each secondary outcome.
          default: {}
          additionalProperties:
            type: array
            items:
              $ref: '#/components/schemas/Contrast'
          propertyNames:
            type: string
        risk_contrasts:
          type: array
          items:
            $ref: '#/components/schemas/Contrast'
          description: For a time to an event, the same for the risk of it by the horizon.
          default: []
        survival:
          type: array
          items:
            $ref: '#/components/schemas/SurvivalCurve'
          description: Of the commonest treatments.
          default: []
        benefit:
          oneOf:
          - $ref: '#/components/schemas/Benefit'
            description: By the main outcome alone. From the default method, where the treatments can be compared.
          - type: 'null'
          default: null
        subgroups:
          type: array
          items:
            $ref: '#/components/schemas/Subgroup'
          default: []
        rule:
          oneOf:
          - $ref: '#/components/schemas/Rule'
            description: Where a few questions clearly do better than one treatment for all.
          - type: 'null'
          default: null
        balance:
          type: array
          items:
            $ref: '#/components/schemas/Balance'
          description: The least balanced first.
          default: []
        courses:
          type: array
          items:
            $ref: '#/components/schemas/Course'
          description: Of the commonest treatments, as observed.
          default: []
        corrected_for_dropout:
          type: boolean
          description: Whether a mixed model has allowed for uneven dropout, where each visit would otherwise count once.
          default: false
    Exclusions:
      type: object
      description: Standing exclusions, such as allergies. Each names a treatment or an ingredient, and covers every treatment that holds it.
      required:
      - exclusions
      properties:
        exclusions:
          type: array
          items:
            type: string
    ExclusionsChange:
      type: object
      required:
      - exclusions
      properties:
        exclusions:
          type: array
          items:
            type: string
          description: The whole list. Each names a treatment or an ingredient, and covers every treatment that holds it.
        lift:
          type: array
          items:
            type: string
          description: Those that the patient has, and that are left out on purpose. With the patient's ETag in `If-Match`, none is needed.
        confirmed:
          type: array
          items:
            type: string
          description: '`patient`, for a new id that looks like another''s.'
      additionalProperties: false
    Expectation:
      type: object
      description: What is expected of one outcome under one treatment.
      properties:
        expected_outcome:
          type:
          - number
          - 'null'
          format: double
          description: 'In the outcome''s own units: the probability of yes, the mean level, or the mean time up to the horizon.'
        interval:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          description: 90%, for the expected outcome.
          maxItems: 2
          minItems: 2
        level_probabilities:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          description: For a scale, lowest first.
        risk:
          type:
          - number
          - 'null'
          format: double
          description: For a time to an event, the chance of the event by the horizon.
    Feature:
      type: object
      required:
      - type
      - name
      - missing
      properties:
        min:
          type: number
          format: double
        max:
          type: number
          format: double
        median:
          type: number
          format: double
        mean:
          type: number
          format: double
        sd:
          type: number
          format: double
          description: The standard deviation, or 1 for a constant.
        type:
          type: string
          enum:
          - number
          - category
        values:
          type: array
          items:
            type: string
        shares:
          type: array
          items:
            type: number
            format: double
          description: How common each value is in training.
        name:
          type: string
        missing:
          type: number
          format: double
          description: The share of training visits without a value.
        is_last_outcome:
          type: boolean
          description: Whether it repeats the previous visit's outcome, which then stands in where it is missing.
    FeatureForecast:
      type: object
      properties:
        expected:
          type: number
          format: double
        interval:
          type: array
          items:
            type: number
            format: double
        probabilities:
          type: object
          additionalProperties:
            type: number
            format: double
          propertyNames:
            type: string
    FeatureKind:
      type: object
      required:
      - type
      properties:
        min:
          type: number
          format: double
        max:
          type: number
          format: double
        median:
          type: number
          format: double
        mean:
          type: number
          format: double
        sd:
          type: number
          format: double
          description: The standard deviation, or 1 for a constant.
        type:
          type: string
          enum:
          - number
          - category
        values:
          type: array
          items:
            type: string
        shares:
          type: array
          items:
            type: number
            format: double
          description: How common each value is in training.
    Feedback:
      type: object
      description: The time comes first, so that stored feedback sorts by it.
      required:
      - outcomeTimestamp
      - card
      - outcome
      properties:
        outcomeTimestamp:
          type: string
          format: date-time
        card:
          type: string
        outcome:
          type: string
          enum:
          - accepted
          - overridden
        acceptedSuggestions:
          type: array
          items:
            $ref: '#/components/schemas/AcceptedSuggestion'
        overrideReason:
          oneOf:
          - $ref: '#/components/schemas/OverrideReason'
          - type: 'null'
    Feedbacks:
      type: object
      required:
      - feedback
      properties:
        feedback:
          type: array
          items:
            $ref: '#/components/schemas/Feedback'
    File:
      type: string
      format: binary
      description: The bytes of a file.
    Findings:
      type: object
      description: Each method fills what it honestly can.
      properties:
        held_out:
          $ref: '#/components/schemas/HeldOut'
          default:
            patients: 0
        baseline:
          oneOf:
          - $ref: '#/components/schemas/HeldOut'
            description: A ridge or logistic regression on the features, the last outcome and the treatment, judged on the same patients.
          - type: 'null'
          default: null
        calibration:
          type: array
          items:
            $ref: '#/components/schemas/Band'
          description: Held-out outcomes beside their predictions.
          default: []
        effects:
          type: array
          items:
            $ref: '#/components/schemas/Effect'
          default: []
        modifiers:
          type: array
          items:
            type: string
          description: The features that clearly change how the treatments compare.
          default: []
        subtypes:
          type: array
          items:
            $ref: '#/components/schemas/Subtype'
          default: []
        own_response_sd:
          type:
          - number
          - 'null'
          format: double
          description: The standard deviation of patients' responses around their subtype's, in the outcome's units.
          default: null
        next_visit:
          oneOf:
          - $ref: '#/components/schemas/NextVisit'
          - type: 'null'
          default: null
        losses:
          type: array
          items:
            $ref: '#/components/schemas/Losses'
          description: The loss after each epoch, for methods that train in epochs.
          default: []
    FixedPolicy:
      oneOf:
      - type: object
        description: One treatment at every visit.
        required:
        - always
        properties:
          always:
            type: string
            description: One treatment at every visit.
      - type: string
        description: Any treatment, each as likely as another.
        enum:
        - uniform
      - type: object
        required:
        - table
        properties:
          table:
            $ref: '#/components/schemas/ChanceTable'
    Flaws:
      type: object
      description: What real records do to the truth. All default to 0.
      properties:
        outcome_noise:
          type: number
          format: double
          description: The standard deviation of noise added to each recorded outcome.
          default: 0.0
        missing_features:
          type: number
          format: double
          description: The share of feature values that go missing.
          default: 0.0
        missing_outcomes:
          type: number
          format: double
          description: The share of outcomes that go missing.
          default: 0.0
        wild_outcomes:
          type: number
          format: double
          description: The share of outcomes recorded as any value on their scale.
          default: 0.0
      additionalProperties: false
    Followed:
      type: object
      required:
      - recommendations
      - followed
      properties:
        recommendations:
          type: integer
          description: Those whose visit has a recorded treatment.
          minimum: 0
        followed:
          type: integer
          minimum: 0
        share:
          type:
          - number
          - 'null'
          format: double
    Forecast:
      type: object
      required:
      - plan
      - steps
      properties:
        plan:
          type: array
          items:
            type: string
        steps:
          type: array
          items:
            $ref: '#/components/schemas/ForecastStep'
    ForecastStep:
      type: object
      required:
      - expected_outcome
      - treatment
      properties:
        expected_outcome:
          type: number
          format: double
        interval:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          description: Holds the outcome itself nine times in ten, so it is wider than a recommendation's.
        treatment:
          type: string
        outcomes:
          type: object
          description: The same for each secondary outcome.
          additionalProperties:
            $ref: '#/components/schemas/OutcomeForecast'
          propertyNames:
            type: string
        features:
          type: object
          description: At the visit after this step, where the model predicts them.
          additionalProperties:
            $ref: '#/components/schemas/FeatureForecast'
          propertyNames:
            type: string
    Forecasts:
      type: object
      required:
      - model
      - synthetic
      - forecasts
      - warnings
      properties:
        model:
          type: string
        synthetic:
          type: boolean
        forecasts:
          type: array
          items:
            $ref: '#/components/schemas/Forecast'
          description: One for each plan, in their order.
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
    Goal:
      type: string
      enum:
      - minimize
      - maximize
    Guess:
      type: object
      required:
      - treatment
      - probability
      - support
      properties:
        expected_outcome:
          type:
          - number
          - 'null'
          format: double
          description: 'In the outcome''s own units: the probability of yes, the mean level, or the mean time up to the horizon.'
        interval:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          description: 90%, for the expected outcome.
          maxItems: 2
          minItems: 2
        level_probabilities:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          description: For a scale, lowest first.
        risk:
          type:
          - number
          - 'null'
          format: double
          description: For a time to an event, the chance of the event by the horizon.
        treatment:
          type: string
        outcomes:
          type: object
          description: The same for each secondary outcome.
          additionalProperties:
            $ref: '#/components/schemas/Expectation'
          propertyNames:
            type: string
        utility:
          type:
          - number
          - 'null'
          format: double
          description: 'With secondary outcomes: the weighted sum of the expected ones, each turned so that more is better.'
        probability_best:
          type:
          - number
          - 'null'
          format: double
          description: The belief that it is the best of the options.
        long_term_value:
          type:
          - number
          - 'null'
          format: double
          description: A planner's discounted sum of outcomes, with this treatment now and the best ones after it.
        probability:
          type: number
          format: double
          description: The chance that this call would recommend it.
        support:
          type: integer
          description: Its training visits.
          minimum: 0
        extrapolated:
          type: boolean
          description: Whether the records lack it for patients like this one. It is not the pick while another option is not.
        truth:
          type:
          - number
          - 'null'
          format: double
          description: The true expected outcome.
    Health:
      type: object
      required:
      - status
      properties:
        status:
          type: string
    HeldOut:
      type: object
      description: Scores on patients who were left out of the fit.
      required:
      - patients
      properties:
        patients:
          type: integer
          minimum: 0
        log_loss:
          type:
          - number
          - 'null'
          format: double
          description: The mean negative log-likelihood of an outcome given all before it, in nats and the outcome's own units.
        rmse:
          type:
          - number
          - 'null'
          format: double
          description: The root mean squared error of those predictions.
        reconstruction_loss:
          type:
          - number
          - 'null'
          format: double
          description: The thesis's loss on its test patients.
    History:
      type: object
      description: A whole history, oldest first.
      required:
      - visits
      properties:
        visits:
          type: array
          items:
            $ref: '#/components/schemas/PastVisit'
        confirmed:
          type: array
          items:
            type: string
          description: Applies to every visit. It may also list `patient`, for a new id that looks like another's.
      additionalProperties: false
    Hook:
      type: object
      description: '`fhirAuthorization` is ignored: the service never calls the health record.'
      required:
      - hook
      - context
      properties:
        hook:
          type: string
          example: patient-view
        fhirServer:
          type:
          - string
          - 'null'
        context:
          $ref: '#/components/schemas/HookContext'
        prefetch:
          type:
          - object
          - 'null'
          description: A resource, a Bundle or null for each key in the service's description.
    HookContext:
      type: object
      required:
      - patientId
      properties:
        patientId:
          type: string
    Ingredients:
      type: object
      description: The one table of what treatments hold that their names do not show.
      properties:
        ingredients:
          type: object
          description: What a treatment holds that its name does not show, so that a standing exclusion can find it.
          default: {}
          additionalProperties:
            type: array
            items:
              type: string
          propertyNames:
            type: string
        medications:
          type: object
          description: What is ordered for a treatment, as the FHIR mapping set it. A treatment holds these too.
          default: {}
          additionalProperties:
            type: array
            items:
              type: string
          propertyNames:
            type: string
    Job:
      type: object
      required:
      - request
      - kind
      - id
      - created_at
      - status
      - progress
      - attempts
      properties:
        request:
          anyOf:
          - $ref: '#/components/schemas/TrainRequest'
          - $ref: '#/components/schemas/SimulateRequest'
          - $ref: '#/components/schemas/EvaluateRequest'
          - $ref: '#/components/schemas/CompareRequest'
        kind:
          type: string
          enum:
          - train
          - simulate
          - evaluate
          - compare
        id:
          type: string
        created_at:
          type: string
          format: date-time
        status:
          $ref: '#/components/schemas/JobStatus'
        progress:
          type: number
          format: double
          description: From 0 to 1.
        attempts:
          type: integer
          format: int64
          description: How many times a worker has started it.
        losses:
          type: array
          items:
            $ref: '#/components/schemas/Losses'
          description: A training job's loss curve so far. Left out of lists.
        result:
          oneOf:
          - $ref: '#/components/schemas/JobResult'
            description: Left out of lists.
          - type: 'null'
        error:
          oneOf:
          - $ref: '#/components/schemas/JobError'
          - type: 'null'
    JobError:
      type: object
      required:
      - code
      - detail
      properties:
        code:
          type: string
        detail:
          type: string
    JobResult:
      oneOf:
      - $ref: '#/components/schemas/TrainResult'
      - $ref: '#/components/schemas/SimulateResult'
      - $ref: '#/components/schemas/EvaluateResult'
      - $ref: '#/components/schemas/CompareResult'
    JobStatus:
      type: string
      enum:
      - queued
      - running
      - succeeded
      - failed
      - cancelled
    Latent:
      type: string
      enum:
      - mixture
      - discrete
      - continuous
    Listing_AuditEvent:
      type: object
      required:
      - items
      - next
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/AuditEvent'
        next:
          type:
          - string
          - 'null'
          description: Send it as `after` for the next page. Null when there is no more.
    Listing_Dataset:
      type: object
      required:
      - items
      - next
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Dataset'
        next:
          type:
          - string
          - 'null'
          description: Send it as `after` for the next page. Null when there is no more.
    Listing_Job:
      type: object
      required:
      - items
      - next
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Job'
        next:
          type:
          - string
          - 'null'
          description: Send it as `after` for the next page. Null when there is no more.
    Listing_ModelView:
      type: object
      required:
      - items
      - next
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/ModelView'
        next:
          type:
          - string
          - 'null'
          description: Send it as `after` for the next page. Null when there is no more.
    Listing_NamedClient:
      type: object
      required:
      - items
      - next
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/NamedClient'
        next:
          type:
          - string
          - 'null'
          description: Send it as `after` for the next page. Null when there is no more.
    Listing_PatientListing:
      type: object
      required:
      - items
      - next
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/PatientListing'
        next:
          type:
          - string
          - 'null'
          description: Send it as `after` for the next page. Null when there is no more.
    Listing_Program:
      type: object
      required:
      - items
      - next
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Program'
        next:
          type:
          - string
          - 'null'
          description: Send it as `after` for the next page. Null when there is no more.
    Listing_SimulatorListing:
      type: object
      required:
      - items
      - next
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/SimulatorListing'
        next:
          type:
          - string
          - 'null'
          description: Send it as `after` for the next page. Null when there is no more.
    Losses:
      type: object
      description: One point of a loss curve, in the method's own measure.
      required:
      - training
      properties:
        training:
          type: number
          format: double
        validation:
          type:
          - number
          - 'null'
          format: double
    Mapping:
      type: object
      properties:
        features:
          type: object
          description: By feature. One that is left out stays missing.
          default: {}
          additionalProperties:
            $ref: '#/components/schemas/Source'
          propertyNames:
            type: string
        outcome:
          oneOf:
          - $ref: '#/components/schemas/OutcomeSource'
            description: With it, an order and a later result are recorded as a visit's treatment and outcome.
          - type: 'null'
          default: null
        secondary:
          type: object
          description: The same for secondary outcomes, by name. They are added to the last closed visit.
          default: {}
          additionalProperties:
            $ref: '#/components/schemas/OutcomeSource'
          propertyNames:
            type: string
        medications:
          type: object
          description: Each medication's codes. Draft orders take the first.
          default: {}
          additionalProperties:
            type: array
            items:
              $ref: '#/components/schemas/Code'
          propertyNames:
            type: string
        treatments:
          type: object
          description: |-
            A treatment's medications, where they are not the parts of its name between "+" signs. They are kept in the
            program's table of ingredients, so an exclusion of one covers the treatment.
          default: {}
          additionalProperties:
            type: array
            items:
              type: string
          propertyNames:
            type: string
        allergies:
          type: object
          description: By the treatment or ingredient that the allergy rules out.
          default: {}
          additionalProperties:
            $ref: '#/components/schemas/Allergen'
          propertyNames:
            type: string
      additionalProperties: false
    Measure:
      type: object
      required:
      - codes
      properties:
        codes:
          type: array
          items:
            $ref: '#/components/schemas/Code'
          description: Of the Observation, or of its component and its panel.
        units:
          type: object
          description: 'For a number: each accepted unit, and the factor that gives the model''s. `1` also accepts a number without one.'
          additionalProperties:
            type: number
            format: double
          propertyNames:
            type: string
        log10:
          type: boolean
          description: Whether the model reads the number's logarithm to base 10.
        bounds:
          type: boolean
          description: Whether a result such as "<50" is read as its bound. Otherwise it is not used.
        values:
          type: object
          description: 'For a category: the value of each answer''s code.'
          additionalProperties:
            type: string
          propertyNames:
            type: string
        max_age_days:
          type:
          - integer
          - 'null'
          format: int32
          description: 'An older result is not used for a feature. Default: any age.'
          minimum: 0
      additionalProperties: false
    Method:
      type: string
      enum:
      - seq_gsm
      - kds
      - pomdp
      - kernel
      - mixture_of_experts
    ModelView:
      type: object
      required:
      - synthetic
      - training
      - schema
      - card
      - id
      - created_at
      properties:
        synthetic:
          type: boolean
          description: Whether it was trained on made-up patients.
        program:
          type:
          - string
          - 'null'
          description: The program whose stored histories it was trained on.
        simulator:
          type:
          - string
          - 'null'
          description: The simulator whose patients it was trained on.
        training:
          $ref: '#/components/schemas/Training'
        schema:
          $ref: '#/components/schemas/Schema'
        card:
          $ref: '#/components/schemas/Card'
        format:
          type: integer
          format: int32
          description: The checkpoint format of the release that trained it.
          minimum: 0
        id:
          type: string
        created_at:
          type: string
          format: date-time
    Monitoring:
      type: object
      description: Over the visits of the program's latest 5,000 recommendations.
      required:
      - model
      - synthetic
      - patients
      - visits
      - followed
      - outcomes
      - by_month
      - drift
      - warnings
      properties:
        model:
          type: string
        synthetic:
          type: boolean
        patients:
          type: integer
          minimum: 0
        visits:
          type: integer
          minimum: 0
        followed:
          $ref: '#/components/schemas/Followed'
        outcomes:
          $ref: '#/components/schemas/Outcomes'
          description: Of the active model's recommendations only.
        secondary:
          type: object
          description: The same for each secondary outcome.
          additionalProperties:
            $ref: '#/components/schemas/Outcomes'
          propertyNames:
            type: string
        by_month:
          type: array
          items:
            $ref: '#/components/schemas/Month'
        drift:
          type: array
          items:
            $ref: '#/components/schemas/Drift'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
    Month:
      type: object
      required:
      - month
      - recommendations
      - followed
      - outcomes
      properties:
        month:
          type: string
          example: 2027-01
        recommendations:
          type: integer
          minimum: 0
        followed:
          type: integer
          minimum: 0
        outcomes:
          type: integer
          minimum: 0
        predicted:
          type:
          - number
          - 'null'
          format: double
        observed:
          type:
          - number
          - 'null'
          format: double
    NamedClient:
      type: object
      required:
      - name
      - client
      properties:
        name:
          type: string
        client:
          $ref: '#/components/schemas/CdsClient'
    NextVisit:
      type: object
      description: How well a planner's models foretell the changing features of held-out patients' next visits.
      required:
      - pomdp
      - kernel
      - kds
      - phi_by_visit
      - trust_in_search
      properties:
        pomdp:
          type: number
          format: double
          description: A mean log-likelihood, as are `kernel` and `kds`.
        kernel:
          type: number
          format: double
        kds:
          type: number
          format: double
        phi_by_visit:
          type: array
          items:
            type: number
            format: double
          description: The mean weight on the POMDP at a patient's first, second and later visits.
        trust_in_search:
          type: number
          format: double
          description: How far the forward search may move the learned value, from 0 to 1.
    Ordinal:
      type: object
      required:
      - min
      - max
      - median
      - mean
      - sd
      - levels
      - shares
      - declared
      properties:
        min:
          type: number
          format: double
        max:
          type: number
          format: double
        median:
          type: number
          format: double
        mean:
          type: number
          format: double
        sd:
          type: number
          format: double
          description: The standard deviation, or 1 for a constant.
        levels:
          type: array
          items:
            type: string
          description: Lowest first.
        shares:
          type: array
          items:
            type: number
            format: double
          description: How common each level is in training.
        declared:
          type: boolean
          description: Whether the upload said so. Only then are other numbers refused.
    Outcome:
      type: object
      required:
      - type
      - name
      - goal
      properties:
        min:
          type: number
          format: double
        max:
          type: number
          format: double
        median:
          type: number
          format: double
        mean:
          type: number
          format: double
        sd:
          type: number
          format: double
          description: The standard deviation, or 1 for a constant.
        type:
          type: string
          enum:
          - number
          - yes_no
          - count
          - ordinal
          - time_to_event
        yes:
          type: string
        no:
          type: string
        declared:
          type: boolean
          description: Whether the upload said so. Only then are other numbers refused.
        levels:
          type: array
          items:
            type: string
          description: Lowest first.
        shares:
          type: array
          items:
            type: number
            format: double
          description: How common each level is in training.
        event:
          type: string
          description: The name of the event's column.
        event_horizon:
          type: number
          format: double
        survival:
          type: array
          items:
            type: number
            format: double
          description: The share free of the event in training, at equal steps from 0 to the horizon.
        name:
          type: string
        goal:
          $ref: '#/components/schemas/Goal'
    OutcomeForecast:
      type: object
      required:
      - expected_outcome
      properties:
        expected_outcome:
          type: number
          format: double
        interval:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          description: Holds the outcome itself nine times in ten, so it is wider than a recommendation's.
    OutcomeKind:
      type: object
      required:
      - type
      properties:
        min:
          type: number
          format: double
        max:
          type: number
          format: double
        median:
          type: number
          format: double
        mean:
          type: number
          format: double
        sd:
          type: number
          format: double
          description: The standard deviation, or 1 for a constant.
        type:
          type: string
          enum:
          - number
          - yes_no
          - count
          - ordinal
          - time_to_event
        yes:
          type: string
        no:
          type: string
        declared:
          type: boolean
          description: Whether the upload said so. Only then are other numbers refused.
        levels:
          type: array
          items:
            type: string
          description: Lowest first.
        shares:
          type: array
          items:
            type: number
            format: double
          description: How common each level is in training.
        event:
          type: string
          description: The name of the event's column.
        event_horizon:
          type: number
          format: double
        survival:
          type: array
          items:
            type: number
            format: double
          description: The share free of the event in training, at equal steps from 0 to the horizon.
    OutcomeSource:
      type: object
      required:
      - measure
      - after_days
      properties:
        measure:
          $ref: '#/components/schemas/Measure'
        after_days:
          type: number
          format: double
          description: The outcome is the first result at least this long after both the visit and the order.
      additionalProperties: false
    Outcomes:
      type: object
      description: Outcomes beside what the recommendation had expected of the treatment that was given.
      required:
      - count
      - calibration
      properties:
        count:
          type: integer
          minimum: 0
        predicted:
          type:
          - number
          - 'null'
          format: double
        observed:
          type:
          - number
          - 'null'
          format: double
        bias:
          oneOf:
          - $ref: '#/components/schemas/Estimate'
            description: Observed less predicted.
          - type: 'null'
        rmse:
          type:
          - number
          - 'null'
          format: double
        calibration:
          type: array
          items:
            $ref: '#/components/schemas/Band'
    Overlap:
      type: object
      required:
      - patients
      - mean_weight
      - missing
      - effective_sample_size_by_visit
      properties:
        patients:
          type: number
          format: double
          description: The share of patients whose whole care the policy might have given too.
        mean_weight:
          type: number
          format: double
          description: Near 1 where the records hold all that the policy would do.
        missing:
          type: number
          format: double
          description: The share of the policy's paths that is clearly absent from the records. Intervals allow for any outcome on them.
        effective_sample_size_by_visit:
          type: array
          items:
            type: number
            format: double
          description: The effective sample size up to each visit.
    OverrideReason:
      type: object
      properties:
        reason:
          oneOf:
          - $ref: '#/components/schemas/Coding'
          - type: 'null'
        userComment:
          type:
          - string
          - 'null'
    PastVisit:
      type: object
      description: A visit that has already taken place.
      properties:
        at:
          type:
          - string
          - 'null'
          format: date-time
          description: Without it, the gaps before and after this visit are unknown.
        undated:
          type: boolean
          description: Whether to ignore `at`, as for a visit that was read with this flag.
        context:
          type: object
        treatment:
          type:
          - string
          - 'null'
          description: Only the last visit may be without one, and is then open.
        outcome:
          description: A number; for a yes/no outcome a boolean or its label; for a scale, its level.
        event:
          type:
          - boolean
          - 'null'
          description: 'For a time to an event: whether it ended in the event, or was censored.'
        outcomes:
          type:
          - object
          - 'null'
          description: 'Secondary outcomes, by name. A time is written `{"outcome": 120, "event": false}`.'
        confirmed:
          type: array
          items:
            type: string
          description: Names of features or secondary outcomes, `outcome` or `at`, whose far values are right.
        visit:
          type:
          - integer
          - 'null'
          format: int64
          description: A visit that is sent back with the number that it was read with keeps it, as far as the order allows.
        recommendation:
          type:
          - object
          - 'null'
          description: Ignored, so that a visit as read can be sent back.
        feedback:
          type:
          - array
          - 'null'
          items:
            type: object
          description: Ignored likewise.
      additionalProperties: false
    Patient:
      type: object
      required:
      - program
      - patient
      - exclusions
      - ruled_out
      - exclude
      - visits
      properties:
        program:
          type: string
        patient:
          type: string
        exclusions:
          type: array
          items:
            type: string
        ruled_out:
          type: array
          items:
            type: string
          description: The treatments that those cover.
        exclude:
          type: array
          items:
            type: string
          description: The treatments that the next question leaves out unless it sends its own `exclude`.
        weights:
          $ref: '#/components/schemas/Weights'
          description: The patient's own, from their preferences.
        visits:
          type: array
          items:
            $ref: '#/components/schemas/VisitView'
    PatientListing:
      type: object
      required:
      - patient
      - last_visit
      properties:
        patient:
          type: string
        last_visit:
          type: integer
          format: int64
    Plans:
      type: object
      required:
      - plans
      properties:
        context:
          type: object
          description: What is known now, over what was sent for the open visit.
        plans:
          type: array
          items:
            type: array
            items:
              type: string
          description: Up to 10, each with the treatments of up to 12 visits.
        confirmed:
          type: array
          items:
            type: string
      additionalProperties: false
    PolicyContrast:
      type: object
      description: A second policy, on the same patients.
      required:
      - name
      properties:
        name:
          type: string
          description: The second policy, in words.
        estimates:
          type:
          - object
          - 'null'
          description: Its value, by estimator.
          additionalProperties:
            $ref: '#/components/schemas/Estimate'
          propertyNames:
            type: string
        differences:
          type:
          - object
          - 'null'
          description: The evaluated policy's value less the second's, from the same resamples.
          additionalProperties:
            $ref: '#/components/schemas/Estimate'
          propertyNames:
            type: string
        reason:
          type:
          - string
          - 'null'
          description: Why there are no differences.
        effective_sample_size:
          type:
          - number
          - 'null'
          format: double
          description: Left out for the care that was given, as is `overlap`.
        overlap:
          oneOf:
          - $ref: '#/components/schemas/Overlap'
          - type: 'null'
    PolicyResult:
      type: object
      description: Lists have one entry a round. Regret is in the outcome's units, or the weighted sum's, against the patient's own best treatment.
      required:
      - name
      - cumulative_return
      properties:
        name:
          type: string
        regret:
          type: array
          items:
            $ref: '#/components/schemas/Estimate'
        cumulative_regret:
          type: array
          items:
            $ref: '#/components/schemas/Estimate'
        best_share:
          type: array
          items:
            $ref: '#/components/schemas/Estimate'
          description: The share of patients given their best treatment.
        cumulative_return:
          type: array
          items:
            $ref: '#/components/schemas/Estimate'
          description: The sum of the true outcomes so far.
        settled_share:
          type:
          - number
          - 'null'
          format: double
          description: The share of patients who came to get their best treatment five times in a row.
        rounds_to_settle:
          type:
          - integer
          - 'null'
          description: The round at which that run began for the median patient; absent unless half of them settled.
          minimum: 0
        checkups:
          type: array
          items:
            $ref: '#/components/schemas/Checkup'
    Preferences:
      type: object
      required:
      - weights
      properties:
        weights:
          $ref: '#/components/schemas/Weights'
          description: All that the patient has. For an outcome that is left out, the program's holds.
        confirmed:
          type: array
          items:
            type: string
          description: '`patient`, for a new id that looks like another''s.'
      additionalProperties: false
    Preview:
      type: object
      required:
      - rows
      - header_row
      - columns
      properties:
        rows:
          type: integer
          minimum: 0
        header_row:
          type: integer
          format: int32
          description: Counted from 1.
          minimum: 0
        columns:
          type: array
          items:
            $ref: '#/components/schemas/ColumnPreview'
    Problem:
      type: object
      required:
      - type
      - title
      - status
      - code
      - detail
      properties:
        type:
          type: string
          description: Always `about:blank`; tell problems apart by `code`.
        title:
          type: string
        status:
          type: integer
          format: int32
          minimum: 0
        code:
          type: string
          description: Stable, for programs.
        detail:
          type: string
          description: Names the field, row or column at fault.
    Program:
      type: object
      description: Enough for a frontend to build its form.
      required:
      - name
      - model
      - synthetic
      - treatments
      - outcome
      - features
      - example_context
      properties:
        ingredients:
          type: object
          description: What a treatment holds that its name does not show, so that a standing exclusion can find it.
          default: {}
          additionalProperties:
            type: array
            items:
              type: string
          propertyNames:
            type: string
        medications:
          type: object
          description: What is ordered for a treatment, as the FHIR mapping set it. A treatment holds these too.
          default: {}
          additionalProperties:
            type: array
            items:
              type: string
          propertyNames:
            type: string
        selection:
          $ref: '#/components/schemas/Selection'
          default: sampling
        draws:
          type:
          - integer
          - 'null'
          format: int32
          description: 'Posterior samples to average: 1 is plain Thompson sampling, and more explore less. Default: the model''s own.'
          default: null
          maximum: 256
          minimum: 1
        min_support:
          type: integer
          description: A treatment with fewer training visits is never recommended.
          default: 20
          minimum: 0
        weights:
          $ref: '#/components/schemas/Weights'
          default: {}
        name:
          type: string
        model:
          type: string
        synthetic:
          type: boolean
          description: Whether the model was trained on made-up patients.
        treatments:
          type: array
          items:
            type: string
        outcome:
          $ref: '#/components/schemas/Outcome'
        secondary:
          type: array
          items:
            $ref: '#/components/schemas/Outcome'
        fixed_weights:
          type: boolean
          description: Whether its model refuses other weights.
        features:
          type: array
          items:
            $ref: '#/components/schemas/Feature'
        example_context:
          type: object
    Reason:
      type: object
      description: A past outcome that moved a recommendation.
      required:
      - visit
      - treatment
      - outcome
      - shift
      properties:
        visit:
          type: integer
          format: int64
        treatment:
          type: string
        name:
          type:
          - string
          - 'null'
          description: Of a secondary outcome. Absent for the main one.
        outcome: {}
        event:
          type:
          - boolean
          - 'null'
          description: For a time, whether it ended in the event.
        shift:
          type: number
          format: double
          description: |-
            How far it moved the recommended treatment against the mean of the other options, when it was learned.
            In the main outcome's units; positive is in the recommendation's favour.
    Replay:
      type: object
      description: A past recommendation, and the same computed again from what is stored.
      required:
      - matches
      - stored
      - recomputed
      properties:
        matches:
          type: boolean
        stored:
          $ref: '#/components/schemas/Answer'
        recomputed:
          $ref: '#/components/schemas/Answer'
    Round:
      type: object
      required:
      - round
      - context
      - treatment
      - outcome
      - options
      properties:
        round:
          type: integer
          minimum: 0
        context:
          type: object
        treatment:
          type: string
        outcome: {}
        outcomes:
          type: object
          description: The secondary ones, by name.
          additionalProperties:
            type: number
            format: double
          propertyNames:
            type: string
        best_treatment:
          type:
          - string
          - 'null'
          description: The truly best one, where the simulator can tell.
        subtypes:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
        options:
          type: array
          items:
            $ref: '#/components/schemas/Guess'
          description: Best first.
    Rule:
      type: object
      required:
      - branches
      - over_best_single
      properties:
        branches:
          type: array
          items:
            $ref: '#/components/schemas/Branch'
          description: Each patient meets the conditions of exactly one.
        over_best_single:
          $ref: '#/components/schemas/Estimate'
          description: As in `benefit`. Each patient is judged by the rule that other patients gave.
    Schema:
      type: object
      required:
      - treatments
      - outcome
      - features
      properties:
        treatments:
          type: array
          items:
            type: string
        outcome:
          $ref: '#/components/schemas/Outcome'
          description: The main one.
        secondary:
          type: array
          items:
            $ref: '#/components/schemas/Outcome'
        features:
          type: array
          items:
            $ref: '#/components/schemas/Feature'
        log_gap:
          oneOf:
          - $ref: '#/components/schemas/Summary'
            description: The natural logarithm of one plus the days between visits, where the records tell them.
          - type: 'null'
        reference:
          type:
          - string
          - 'null'
          description: The treatment that others are compared with, where the upload named one.
    Scope:
      type: string
      enum:
      - course
      - visit
    Scrubbed:
      type: object
      description: How far a deletion has reached into the database's files. Its tables hold nothing of it either way.
      required:
      - finished
      properties:
        finished:
          type: boolean
          description: Whether the files are clean too.
        unfinished:
          type:
          - string
          - 'null'
          description: Why they are not yet.
    Selection:
      type: string
      description: How a treatment is picked from the posterior.
      enum:
      - sampling
      - greedy
      - information
    Service:
      type: object
      required:
      - hook
      - id
      - title
      - description
      - prefetch
      properties:
        hook:
          type: string
        id:
          type: string
        title:
          type: string
        description:
          type: string
        prefetch:
          type: object
          description: FHIR queries, by key.
          additionalProperties:
            type: string
          propertyNames:
            type: string
    Services:
      type: object
      required:
      - services
      properties:
        services:
          type: array
          items:
            $ref: '#/components/schemas/Service'
    Serving:
      type: object
      description: How a program turns its model's posterior into a recommendation.
      properties:
        ingredients:
          type: object
          description: What a treatment holds that its name does not show, so that a standing exclusion can find it.
          default: {}
          additionalProperties:
            type: array
            items:
              type: string
          propertyNames:
            type: string
        medications:
          type: object
          description: What is ordered for a treatment, as the FHIR mapping set it. A treatment holds these too.
          default: {}
          additionalProperties:
            type: array
            items:
              type: string
          propertyNames:
            type: string
        selection:
          $ref: '#/components/schemas/Selection'
          default: sampling
        draws:
          type:
          - integer
          - 'null'
          format: int32
          description: 'Posterior samples to average: 1 is plain Thompson sampling, and more explore less. Default: the model''s own.'
          default: null
          maximum: 256
          minimum: 1
        min_support:
          type: integer
          description: A treatment with fewer training visits is never recommended.
          default: 20
          minimum: 0
        weights:
          $ref: '#/components/schemas/Weights'
          default: {}
    Settings:
      type: object
      properties:
        discount:
          type:
          - number
          - 'null'
          format: double
          description: Default 1.
        horizon:
          type:
          - integer
          - 'null'
          description: 'How many visits count. Default: as many as the longest history has.'
          minimum: 0
        after_end:
          oneOf:
          - $ref: '#/components/schemas/AfterEnd'
            description: 'For histories shorter than the horizon: the outcome of each visit that never came, or `censored`.'
          - type: 'null'
    Showing:
      type: object
      required:
      - model
      - matches_care
      properties:
        model:
          type: string
        rmse:
          type:
          - number
          - 'null'
          format: double
        bias:
          type:
          - number
          - 'null'
          format: double
          description: The mean of observed less predicted.
        matches_care:
          type: number
          format: double
          description: The share of visits at which its first option was given.
    SimulateRequest:
      type: object
      required:
      - simulator
      properties:
        selection:
          $ref: '#/components/schemas/Selection'
          description: As for a program.
        draws:
          type:
          - integer
          - 'null'
          format: int32
          description: As for a program.
          minimum: 0
        min_support:
          type:
          - integer
          - 'null'
          description: As for a program.
          minimum: 0
        weights:
          $ref: '#/components/schemas/Weights'
          description: As for a program; on the command line, as `bleed:3`. Outcomes then count by their weighted sum.
        model:
          type:
          - string
          - 'null'
          description: 'A model''s id; on the command line, its checkpoint file. Absent: only the baselines run.'
        simulator:
          type: string
          description: The name of a simulator, such as `alzheimer`.
        patients:
          type:
          - integer
          - 'null'
          description: 'Default: the simulator''s own, 1,000 for most.'
          minimum: 0
        rounds:
          type:
          - integer
          - 'null'
          description: 'Default: the simulator''s own, 100 for most.'
          minimum: 0
        baselines:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Baseline'
          description: 'Default: all that the simulator and the model allow.'
        seed:
          type: integer
          format: int64
          minimum: 0
        flaws:
          $ref: '#/components/schemas/Flaws'
    SimulateResult:
      type: object
      required:
      - simulator
      - patients
      - rounds
      - seed
      - policies
      - report
      - csv
      properties:
        simulator:
          type: string
        model:
          type:
          - string
          - 'null'
        patients:
          type: integer
          minimum: 0
        rounds:
          type: integer
          minimum: 0
        seed:
          type: integer
          format: int64
          minimum: 0
        policies:
          type: array
          items:
            $ref: '#/components/schemas/PolicyResult'
          description: The model, named `model`, and then the baselines. Intervals are 95%.
        report:
          type: string
          description: Where the report page and its table are.
        csv:
          type: string
    Simulated:
      type: object
      description: Made-up past patients.
      properties:
        simulator:
          type:
          - string
          - 'null'
          description: The name of a simulator, such as `alzheimer`.
        patients:
          type:
          - integer
          - 'null'
          description: 'How many patients it makes up. Default: the simulator''s own, 10,000 for most.'
          minimum: 0
        visits:
          type:
          - integer
          - 'null'
          description: 'The visits of each. Default: the simulator''s own, 6 for most.'
          minimum: 0
        flaws:
          $ref: '#/components/schemas/Flaws'
    SimulatorListing:
      type: object
      required:
      - name
      properties:
        name:
          type: string
    Source:
      type: object
      required:
      - from
      properties:
        from:
          type: string
          enum:
          - age
          - gender
          - observation
        values:
          anyOf:
          - type: object
            additionalProperties:
              type: string
            propertyNames:
              type: string
          - type: object
            description: 'For a category: the value of each answer''s code.'
            additionalProperties:
              type: string
            propertyNames:
              type: string
        codes:
          type: array
          items:
            $ref: '#/components/schemas/Code'
          description: Of the Observation, or of its component and its panel.
        units:
          type: object
          description: 'For a number: each accepted unit, and the factor that gives the model''s. `1` also accepts a number without one.'
          additionalProperties:
            type: number
            format: double
          propertyNames:
            type: string
        log10:
          type: boolean
          description: Whether the model reads the number's logarithm to base 10.
        bounds:
          type: boolean
          description: Whether a result such as "<50" is read as its bound. Otherwise it is not used.
        max_age_days:
          type:
          - integer
          - 'null'
          format: int32
          description: 'An older result is not used for a feature. Default: any age.'
          minimum: 0
    Subgroup:
      type: object
      description: |-
        A contrast among some patients, with a 95% interval. One that stands out is no finding unless its feature is among
        the `modifiers`.
      required:
      - value
      - low
      - high
      - feature
      - group
      - treatment
      - reference
      - patients
      properties:
        value:
          type: number
          format: double
        low:
          type: number
          format: double
        high:
          type: number
          format: double
        feature:
          type: string
        group:
          type: string
        treatment:
          type: string
        reference:
          type: string
        patients:
          type: integer
          minimum: 0
    Subtype:
      type: object
      required:
      - share
      - responses
      properties:
        share:
          type: number
          format: double
        responses:
          type: array
          items:
            type: number
            format: double
          description: Each treatment's effect in this subtype, against the mix of treatments given in training.
    Summary:
      type: object
      description: |-
        The range is rounded outwards and the median to three digits. An end that few patients reach is moved further out,
        so that it is not their own measurement.
      required:
      - min
      - max
      - median
      - mean
      - sd
      properties:
        min:
          type: number
          format: double
        max:
          type: number
          format: double
        median:
          type: number
          format: double
        mean:
          type: number
          format: double
        sd:
          type: number
          format: double
          description: The standard deviation, or 1 for a constant.
    SurvivalCurve:
      type: object
      description: Kaplan and Meier's estimate, with patients weighted to resemble all those who could have had the treatment.
      required:
      - treatment
      - patients
      - survival
      properties:
        treatment:
          type: string
        patients:
          type: integer
          minimum: 0
        survival:
          type: array
          items:
            $ref: '#/components/schemas/Estimate'
          description: The share free of the event, at equal steps from 0 to the horizon.
    TimeToEvent:
      type: object
      required:
      - min
      - max
      - median
      - mean
      - sd
      - event
      - event_horizon
      - survival
      properties:
        min:
          type: number
          format: double
        max:
          type: number
          format: double
        median:
          type: number
          format: double
        mean:
          type: number
          format: double
        sd:
          type: number
          format: double
          description: The standard deviation, or 1 for a constant.
        event:
          type: string
          description: The name of the event's column.
        event_horizon:
          type: number
          format: double
        survival:
          type: array
          items:
            type: number
            format: double
          description: The share free of the event in training, at equal steps from 0 to the horizon.
    Tour:
      type: object
      properties:
        seed:
          type: integer
          format: int64
          description: Picks the patient.
          minimum: 0
        rounds:
          type:
          - integer
          - 'null'
          description: Default 20.
          maximum: 100
          minimum: 1
      additionalProperties: false
    TrainRequest:
      type: object
      description: Names one of `dataset`, `simulator` and `program`.
      properties:
        simulator:
          type:
          - string
          - 'null'
          description: The name of a simulator, such as `alzheimer`.
        patients:
          type:
          - integer
          - 'null'
          description: 'How many patients it makes up. Default: the simulator''s own, 10,000 for most.'
          minimum: 0
        visits:
          type:
          - integer
          - 'null'
          description: 'The visits of each. Default: the simulator''s own, 6 for most.'
          minimum: 0
        flaws:
          $ref: '#/components/schemas/Flaws'
        method:
          $ref: '#/components/schemas/Method'
          default: seq_gsm
        latent:
          $ref: '#/components/schemas/Latent'
          default: mixture
        seed:
          type: integer
          format: int64
          description: The same data, settings and seed give the same checkpoint.
          default: 0
          minimum: 0
        confirmed:
          type: array
          items:
            type: string
          description: Features that give away the treatment or outcome, and are nevertheless known before choosing.
          default: []
        weights:
          $ref: '#/components/schemas/Weights'
          description: For each secondary outcome, as `bleed:3`. A planner plans on this sum; for the default method they are a default.
          default: {}
        latent_size:
          type:
          - integer
          - 'null'
          description: K, for a discrete or continuous latent. Default 100.
          default: null
          minimum: 0
        width:
          type:
          - integer
          - 'null'
          description: The width of their layers. Default 300.
          default: null
          minimum: 0
        temperature:
          type:
          - number
          - 'null'
          format: double
          description: Of the Gumbel-softmax. Default 0.5.
          default: null
        kl_weight:
          type:
          - number
          - 'null'
          format: double
          description: The weight of the KL term in their loss. Default 0.1 for discrete and 1 for continuous.
          default: null
        decoding:
          oneOf:
          - $ref: '#/components/schemas/Decoding'
            description: How they decode. Default one_step.
          - type: 'null'
          default: null
        max_epochs:
          type:
          - integer
          - 'null'
          description: Their most passes over the data, unless early stopping comes first. Default 60.
          default: null
          minimum: 0
        states:
          type:
          - integer
          - 'null'
          description: A planner's hidden states. Default 20.
          default: null
          minimum: 0
        depth:
          type:
          - integer
          - 'null'
          description: How many visits it searches ahead. Default 5.
          default: null
          minimum: 0
        discount:
          type:
          - number
          - 'null'
          format: double
          description: 'Its discount a visit. Default: 1 − 3 / the mean length of a history, kept from 0.5 to 0.98.'
          default: null
        kernel_visits:
          type:
          - integer
          - 'null'
          description: 'The most training visits that its kernel keeps. Default: as many as fit in a checkpoint.'
          default: null
          minimum: 0
        hidden_from_pomdp:
          type: array
          items:
            type: string
          description: Features that its POMDP does not see.
          default: []
        dataset:
          type:
          - string
          - 'null'
        program:
          type:
          - string
          - 'null'
          description: Trains on the program's stored histories.
        teacher:
          type:
          - string
          - 'null'
          description: A model trained on the same data, to distil into this one.
    TrainResult:
      type: object
      required:
      - patients
      - visits
      - support
      - data_hash
      - model
      - synthetic
      - report
      properties:
        contrasts:
          type: array
          items:
            $ref: '#/components/schemas/Contrast'
          description: Each other treatment against the reference.
          default: []
        secondary_contrasts:
          type: object
          description: The same for each secondary outcome.
          default: {}
          additionalProperties:
            type: array
            items:
              $ref: '#/components/schemas/Contrast'
          propertyNames:
            type: string
        risk_contrasts:
          type: array
          items:
            $ref: '#/components/schemas/Contrast'
          description: For a time to an event, the same for the risk of it by the horizon.
          default: []
        survival:
          type: array
          items:
            $ref: '#/components/schemas/SurvivalCurve'
          description: Of the commonest treatments.
          default: []
        benefit:
          oneOf:
          - $ref: '#/components/schemas/Benefit'
            description: By the main outcome alone. From the default method, where the treatments can be compared.
          - type: 'null'
          default: null
        subgroups:
          type: array
          items:
            $ref: '#/components/schemas/Subgroup'
          default: []
        rule:
          oneOf:
          - $ref: '#/components/schemas/Rule'
            description: Where a few questions clearly do better than one treatment for all.
          - type: 'null'
          default: null
        balance:
          type: array
          items:
            $ref: '#/components/schemas/Balance'
          description: The least balanced first.
          default: []
        courses:
          type: array
          items:
            $ref: '#/components/schemas/Course'
          description: Of the commonest treatments, as observed.
          default: []
        corrected_for_dropout:
          type: boolean
          description: Whether a mixed model has allowed for uneven dropout, where each visit would otherwise count once.
          default: false
        held_out:
          $ref: '#/components/schemas/HeldOut'
          default:
            patients: 0
        baseline:
          oneOf:
          - $ref: '#/components/schemas/HeldOut'
            description: A ridge or logistic regression on the features, the last outcome and the treatment, judged on the same patients.
          - type: 'null'
          default: null
        calibration:
          type: array
          items:
            $ref: '#/components/schemas/Band'
          description: Held-out outcomes beside their predictions.
          default: []
        effects:
          type: array
          items:
            $ref: '#/components/schemas/Effect'
          default: []
        modifiers:
          type: array
          items:
            type: string
          description: The features that clearly change how the treatments compare.
          default: []
        subtypes:
          type: array
          items:
            $ref: '#/components/schemas/Subtype'
          default: []
        own_response_sd:
          type:
          - number
          - 'null'
          format: double
          description: The standard deviation of patients' responses around their subtype's, in the outcome's units.
          default: null
        next_visit:
          oneOf:
          - $ref: '#/components/schemas/NextVisit'
          - type: 'null'
          default: null
        losses:
          type: array
          items:
            $ref: '#/components/schemas/Losses'
          description: The loss after each epoch, for methods that train in epochs.
          default: []
        patients:
          type: integer
          minimum: 0
        visits:
          type: integer
          minimum: 0
        support:
          type: array
          items:
            type: integer
            minimum: 0
          description: For each treatment, its training visits with an outcome.
        data_hash:
          type: string
          description: Equal for two models only if they were trained on the same visits.
        summary:
          type: array
          items:
            type: string
          description: What the card says, in plain words.
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
          description: Each answer repeats them.
        treatments_differ:
          type:
          - boolean
          - 'null'
          description: Whether some contrast is clear, after Bonferroni's correction.
        assignment:
          oneOf:
          - $ref: '#/components/schemas/Assignment'
          - type: 'null'
        secondary_held_out:
          type: object
          description: As `held_out`, for each secondary outcome.
          additionalProperties:
            $ref: '#/components/schemas/HeldOut'
          propertyNames:
            type: string
        model:
          type: string
        synthetic:
          type: boolean
        report:
          type: string
          description: Where the model card's page is.
    Training:
      type: object
      description: Every setting but the seed is left out in ordinary use.
      properties:
        method:
          $ref: '#/components/schemas/Method'
          default: seq_gsm
        latent:
          $ref: '#/components/schemas/Latent'
          default: mixture
        seed:
          type: integer
          format: int64
          description: The same data, settings and seed give the same checkpoint.
          default: 0
          minimum: 0
        confirmed:
          type: array
          items:
            type: string
          description: Features that give away the treatment or outcome, and are nevertheless known before choosing.
          default: []
        weights:
          $ref: '#/components/schemas/Weights'
          description: For each secondary outcome, as `bleed:3`. A planner plans on this sum; for the default method they are a default.
          default: {}
        latent_size:
          type:
          - integer
          - 'null'
          description: K, for a discrete or continuous latent. Default 100.
          default: null
          minimum: 0
        width:
          type:
          - integer
          - 'null'
          description: The width of their layers. Default 300.
          default: null
          minimum: 0
        temperature:
          type:
          - number
          - 'null'
          format: double
          description: Of the Gumbel-softmax. Default 0.5.
          default: null
        kl_weight:
          type:
          - number
          - 'null'
          format: double
          description: The weight of the KL term in their loss. Default 0.1 for discrete and 1 for continuous.
          default: null
        decoding:
          oneOf:
          - $ref: '#/components/schemas/Decoding'
            description: How they decode. Default one_step.
          - type: 'null'
          default: null
        max_epochs:
          type:
          - integer
          - 'null'
          description: Their most passes over the data, unless early stopping comes first. Default 60.
          default: null
          minimum: 0
        states:
          type:
          - integer
          - 'null'
          description: A planner's hidden states. Default 20.
          default: null
          minimum: 0
        depth:
          type:
          - integer
          - 'null'
          description: How many visits it searches ahead. Default 5.
          default: null
          minimum: 0
        discount:
          type:
          - number
          - 'null'
          format: double
          description: 'Its discount a visit. Default: 1 − 3 / the mean length of a history, kept from 0.5 to 0.98.'
          default: null
        kernel_visits:
          type:
          - integer
          - 'null'
          description: 'The most training visits that its kernel keeps. Default: as many as fit in a checkpoint.'
          default: null
          minimum: 0
        hidden_from_pomdp:
          type: array
          items:
            type: string
          description: Features that its POMDP does not see.
          default: []
    TreatmentOption:
      type: object
      required:
      - treatment
      - probability
      - support
      properties:
        expected_outcome:
          type:
          - number
          - 'null'
          format: double
          description: 'In the outcome''s own units: the probability of yes, the mean level, or the mean time up to the horizon.'
        interval:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          description: 90%, for the expected outcome.
          maxItems: 2
          minItems: 2
        level_probabilities:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          description: For a scale, lowest first.
        risk:
          type:
          - number
          - 'null'
          format: double
          description: For a time to an event, the chance of the event by the horizon.
        treatment:
          type: string
        outcomes:
          type: object
          description: The same for each secondary outcome.
          additionalProperties:
            $ref: '#/components/schemas/Expectation'
          propertyNames:
            type: string
        utility:
          type:
          - number
          - 'null'
          format: double
          description: 'With secondary outcomes: the weighted sum of the expected ones, each turned so that more is better.'
        probability_best:
          type:
          - number
          - 'null'
          format: double
          description: The belief that it is the best of the options.
        long_term_value:
          type:
          - number
          - 'null'
          format: double
          description: A planner's discounted sum of outcomes, with this treatment now and the best ones after it.
        probability:
          type: number
          format: double
          description: The chance that this call would recommend it.
        support:
          type: integer
          description: Its training visits.
          minimum: 0
        extrapolated:
          type: boolean
          description: Whether the records lack it for patients like this one. It is not the pick while another option is not.
    VisitMean:
      type: object
      description: The mean outcome of those who had the treatment at a visit, counted from 1.
      required:
      - value
      - low
      - high
      - visit
      properties:
        value:
          type: number
          format: double
        low:
          type: number
          format: double
        high:
          type: number
          format: double
        visit:
          type: integer
          minimum: 0
    VisitPatch:
      type: object
      description: 'A JSON merge patch: a member that is left out stays, and a null clears.'
      properties:
        treatment:
          type:
          - string
          - 'null'
          description: What was really given; `other` for a treatment that the model does not know.
          default: null
        outcome:
          description: A number; for a yes/no outcome a boolean or its label; for a scale, its level.
        event:
          type:
          - boolean
          - 'null'
          description: 'For a time to an event: whether it ended in the event. Until that is said, the time counts as censored.'
          default: null
        outcomes:
          type:
          - object
          - 'null'
          description: 'Secondary outcomes, by name. A time is written `{"outcome": 120, "event": false}`.'
        context:
          type:
          - object
          - 'null'
        at:
          type: string
          format: date-time
          default: null
        confirmed:
          type: array
          items:
            type: string
          description: Names of features or secondary outcomes, `outcome` or `at`, whose far values are right.
          default: []
      additionalProperties: false
    VisitView:
      type: object
      required:
      - visit
      - at
      - context
      - treatment
      - outcome
      properties:
        visit:
          type: integer
          format: int64
        at:
          type: string
          format: date-time
        undated:
          type: boolean
          description: Whether `at` is only when the visit was entered.
        context:
          type: object
        treatment:
          type:
          - string
          - 'null'
          description: Null while the visit is open.
        outcome:
          description: A number, a boolean for a yes/no outcome, a scale's level, or null.
        event:
          type:
          - boolean
          - 'null'
        outcomes:
          type:
          - object
          - 'null'
        recommendation:
          oneOf:
          - $ref: '#/components/schemas/Answer'
            description: The last one made for this visit, as it was sent.
          - type: 'null'
        feedback:
          type: array
          items:
            type: object
          description: What clinicians did with this visit's CDS Hooks cards, as their health record reported it, oldest first.
    Walkthrough:
      type: object
      required:
      - simulator
      - seed
      - rounds
      properties:
        simulator:
          type: string
        seed:
          type: integer
          format: int64
          minimum: 0
        rounds:
          type: array
          items:
            $ref: '#/components/schemas/Round'
    Warning:
      type: object
      description: Something that was accepted, and that a person should know about.
      required:
      - code
      properties:
        code:
          type: string
        feature:
          type:
          - string
          - 'null'
        detail:
          type:
          - string
          - 'null'
    Weights:
      type: object
      description: 'By secondary outcome: how many units of the main outcome one unit of it is worth. Its goal gives the sign.'
      additionalProperties:
        type: number
        format: double
      propertyNames:
        type: string
    Work:
      type: object
      required:
      - request
      - kind
      properties:
        request:
          anyOf:
          - $ref: '#/components/schemas/TrainRequest'
          - $ref: '#/components/schemas/SimulateRequest'
          - $ref: '#/components/schemas/EvaluateRequest'
          - $ref: '#/components/schemas/CompareRequest'
        kind:
          type: string
          enum:
          - train
          - simulate
          - evaluate
          - compare
  securitySchemes:
    token:
      type: http
      scheme: bearer
