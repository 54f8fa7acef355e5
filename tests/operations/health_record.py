"""What a health record sends: FHIR resources, hook calls and signed JWTs."""

import time
import uuid
from datetime import UTC, datetime, timedelta

import jwt

SERVICE = "/cds-services/alzheimer"
ISSUER, BASE_URL = "https://ward.example", "https://regimen.example"


def concept(code):
    system, code = code.split("|")
    return {"coding": [{"system": system, "code": code}]}


def bundle(resource):
    return {"resourceType": "Bundle", "type": "searchset", "entry": [{"resource": resource}]}


def hook(patient="p"):
    """The same chart suits each demonstration program."""
    subject, last_week = {"reference": f"Patient/{patient}"}, (datetime.now(UTC) - timedelta(days=7)).isoformat()
    tau = {
        "resourceType": "Observation",
        "status": "final",
        "subject": subject,
        "code": concept("http://loinc.org|30160-6"),
        "effectiveDateTime": last_week,
        "valueQuantity": {"value": 310, "system": "http://unitsofmeasure.org", "code": "pg/mL"},
    }
    order = {
        "resourceType": "MedicationRequest",
        "status": "stopped",
        "intent": "order",
        "subject": subject,
        "medicationCodeableConcept": {"text": "aspirin"},
        "authoredOn": last_week,
    }
    allergy = {"resourceType": "AllergyIntolerance", "patient": subject, "code": {"text": "peanut"}}
    return {
        "hook": "patient-view",
        "hookInstance": str(uuid.uuid4()),
        "context": {"userId": "Practitioner/1", "patientId": patient},
        "prefetch": {
            "patient": {"resourceType": "Patient", "id": patient, "gender": "female", "birthDate": "1952-03-04"},
            "observations": bundle(tau),
            "medications": bundle(order),
            "allergies": bundle(allergy),
        },
    }


def feedback_on(card):
    return {"feedback": [{"card": card["uuid"], "outcome": "overridden", "outcomeTimestamp": "2025-01-02T10:00:00Z"}]}


class Signer:
    def __init__(self, algorithm, key, kid):
        self.algorithm, self.key, self.kid = algorithm, key, kid

    def jwk(self, private=False):
        key = self.key if private else self.key.public_key()
        return jwt.get_algorithm_by_name(self.algorithm).to_jwk(key, as_dict=True) | {"kid": self.kid}

    def token(self, path=SERVICE, header=None, **changed):
        """A claim that is changed to None is left out."""
        now = int(time.time())
        usual = {"iss": ISSUER, "aud": BASE_URL + path, "iat": now, "exp": now + 300, "jti": str(uuid.uuid4())}
        claims = {name: value for name, value in (usual | changed).items() if value is not None}
        return jwt.encode(claims, self.key, self.algorithm, {"kid": self.kid} | (header or {}))


def client_with(*keys):
    return {"issuer": ISSUER, "base_url": BASE_URL, "keys": list(keys)}
