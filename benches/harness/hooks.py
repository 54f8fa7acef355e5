"""A CDS Hooks call for the Alzheimer's program, with the chart of a patient who is seen every quarter."""

import uuid
from datetime import UTC, datetime, timedelta
from typing import Any

QUARTERS = 20
DEMONSTRATION, RXNORM = "urn:regimen:demonstration", "http://www.nlm.nih.gov/research/umls/rxnorm"
RESULTS = [
    ("http://loinc.org", "30160-6", 310, "pg/mL"),
    ("http://loinc.org", "72260-3", 30, "pg/mL"),
    (DEMONSTRATION, "fdg", 1.2, "{SUVR}"),
    (DEMONSTRATION, "av45", 1.3, "{SUVR}"),
    (DEMONSTRATION, "adas13", 24, "{score}"),
]

Json = dict[str, Any]


def concept(system: str, code: str) -> Json:
    return {"coding": [{"system": system, "code": code, "display": code}], "text": code}


def bundle(resource_type: str, resources: list[Json]) -> Json:
    common = {"resourceType": resource_type, "meta": {"versionId": "1", "lastUpdated": "2025-01-01T00:00:00Z"}}
    entries = [
        {"fullUrl": f"urn:uuid:{uuid.uuid4()}", "resource": common | resource, "search": {"mode": "match"}}
        for resource in resources
    ]
    return {"resourceType": "Bundle", "type": "searchset", "total": len(entries), "entry": entries}


def patient_view(patient: str) -> Json:
    """Holds 100 results, 20 orders of a drug that the program does not know, and an allergy to one that it does."""
    subject = {"reference": f"Patient/{patient}"}
    times = [(datetime.now(UTC) - timedelta(days=1 + 91 * quarter)).isoformat() for quarter in range(QUARTERS)]
    results = [
        {
            "status": "final",
            "subject": subject,
            "code": concept(system, code),
            "effectiveDateTime": time,
            "valueQuantity": {"value": value, "unit": unit, "system": "http://unitsofmeasure.org", "code": unit},
        }
        for time in times
        for system, code, value, unit in RESULTS
    ]
    order = {
        "status": "completed",
        "intent": "order",
        "subject": subject,
        "medicationCodeableConcept": concept(RXNORM, "1191"),
    }
    return {
        "hook": "patient-view",
        "hookInstance": str(uuid.uuid4()),
        "context": {"userId": "Practitioner/1", "patientId": patient},
        "prefetch": {
            "patient": {"resourceType": "Patient", "id": patient, "gender": "female", "birthDate": "1952-03-04"},
            "observations": bundle("Observation", results),
            "medications": bundle("MedicationRequest", [order | {"authoredOn": time} for time in times]),
            "allergies": bundle("AllergyIntolerance", [{"patient": subject, "code": concept(RXNORM, "6719")}]),
        },
    }
